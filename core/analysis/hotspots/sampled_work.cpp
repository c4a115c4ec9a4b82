#include "core/analysis/hotspots/sampled_work.h"

#include "core/model/coverage.h"

namespace wg {
namespace {

SampledWork findSampledWork(const Run& run)
{
    SampledWork work{std::vector<TypeSum>(run.kernels.size())};
    const auto add = [&](const EventType& type, std::uint64_t count, DurationNs totalNs) {
        if (type.kernel.valid() && !type.replayed)
            work.byKernel[type.kernel.index()].add({count, totalNs});
    };
    if (!run.isPlanned("hotspots")) {
        const std::vector<TypeSum> sums = sumGpuWork(run, TimeRange::all());
        for (std::size_t i = 0; i < sums.size(); ++i)
            add(run.types[i], sums[i].count, sums[i].totalNs);
        return work;
    }
    const Coverage& coverage = Coverage::of(run);
    for (const Worker& worker : coverage.workers()) {
        for (const TimeRange range : coverage.sampled(worker.process).ranges()) {
            for (const Row* row : worker.rows)
                row->forEach(range, [&](const Event& event) { add(run[event.type], 1, event.durationNs); });
        }
    }
    return work;
}

} // namespace

const SampledWork& SampledWork::of(const Run& run)
{
    return run.derived.get<SampledWork>([&] { return findSampledWork(run); });
}

} // namespace wg
