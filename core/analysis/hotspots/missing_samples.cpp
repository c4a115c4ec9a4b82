#include "core/analysis/hotspots/missing_samples.h"

#include "core/analysis/hotspots/sample_profile.h"
#include "core/analysis/hotspots/sampled_work.h"
#include "core/analysis/kernels/kernel_table.h"
#include "core/base/units.h"
#include "core/format/names/cupti_release.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

/// A kernel of one warp is seen in a quarter of them.
constexpr double enoughPeriods = 200;

/// Of each launch, in which no warp need be resident.
constexpr double startAndDrainNs = 4000;

bool isExplained(const Run& run)
{
    return std::ranges::any_of(run.notices, [](const NoticeRecord& notice) {
        return notice.code == "hotspots-unavailable" || notice.code == "samples-lost" ||
               notice.code == "samples-late" || notice.code == "one-context-sampled" || notice.code == "ended-abruptly";
    });
}

MissingSamples findMissingSamples(const Run& run)
{
    if (!run.isComplete() || run.sampleIntervals.empty() || isExplained(run))
        return {};
    std::map<DeviceId, std::uint32_t> periods;
    for (const SampleInterval& interval : run.sampleIntervals)
        periods[interval.device] = std::max(periods[interval.device], std::min(interval.periodLog2, 31U));
    std::set<StringId> launched;
    for (const Kernel& kernel : run.kernels)
        launched.insert(kernel.symbol);
    std::set<StringId> sampled;
    std::set<std::uint64_t> cubinsWithCallees; // A kernel's samples may all lie in a function that it calls.
    for (const FunctionId id : sampledFunctions(run)) {
        const Function& function = run[id];
        sampled.insert(function.symbol);
        if (!launched.contains(function.symbol))
            cubinsWithCallees.insert(function.cubin);
    }

    MissingSamples missing;
    std::optional<KernelRow> longest;
    bool allInGraphs = true;
    for (const KernelRow& row : kernelTotals(run).rows) {
        const Kernel& kernel = run[row.kernel];
        const TypeSum& ran = SampledWork::of(run)[row.kernel];
        const double runningNs = static_cast<double>(ran.totalNs) - static_cast<double>(ran.count) * startAndDrainNs;
        if (sampled.contains(kernel.symbol) || cubinsWithCallees.contains(kernel.shape.cubin) || kernel.blocks() < 1 ||
            !periods.contains(kernel.device) ||
            runningNs * run[kernel.device].smClockKhz / 1e6 <
                std::ldexp(enoughPeriods, static_cast<int>(periods[kernel.device])))
            continue;
        missing.symbols.insert(kernel.symbol);
        longest = longest.value_or(row);
        allInGraphs = allInGraphs && row.graphCount > 0;
    }
    if (!longest)
        return {};
    const std::uint32_t version = run[run.sampleIntervals[0].process].cuptiVersion;
    const std::size_t others = missing.symbols.size() - 1;
    missing.notice = {
        "samples-missing",
        fmt::format("Hotspots were not measured for {}{}: it ran for {}, and CUPTI gave no PC sample. {}.",
                    run[run[longest->kernel].shortName],
                    others > 0 ? " and " + formatCounted(others, "more kernel") : "",
                    formatDuration(static_cast<double>(longest->totalNs)),
                    allInGraphs ? "CUPTI does not sample a graph that has conditional nodes, or that was instantiated "
                                  "before sampling began. Launch the kernel outside the graph, or capture the whole run"
                                : cuptiRemedyInPlaceOf(version))};
    return missing;
}

} // namespace

const MissingSamples& MissingSamples::of(const Run& run)
{
    return run.derived.get<MissingSamples>([&] { return findMissingSamples(run); });
}

} // namespace wg
