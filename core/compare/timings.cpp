#include "core/compare/timings.h"

#include "core/analysis/time/summary.h"
#include "core/store/merged_cursor.h"

#include <utility>

namespace wg {
namespace {

TimeSplit splitOf(const GpuTime& gpu)
{
    return {static_cast<double>(gpu.kernelNs), static_cast<double>(gpu.transferNs), static_cast<double>(gpu.idleNs)};
}

/// The durations of a kernel in time order, in three lists from the best to the worst.
struct Durations {
    std::vector<float> steady;
    std::vector<float> others;
    std::vector<float> replayed;
    std::size_t steadyLaunches = 0;

    // The step that `steady` is waiting for the end of.
    std::size_t step = 0;
    double stepNs = 0;
    double stepLaunches = 0;

    void endStep()
    {
        if (stepLaunches > 0)
            steady.push_back(static_cast<float>(stepNs / stepLaunches));
        stepNs = stepLaunches = 0;
    }
};

void finish(KernelTiming& timing, Durations& durations)
{
    durations.endStep();
    timing.replayed = durations.steady.empty() && durations.others.empty();
    std::span<float> values = durations.steady;
    // A kernel that mostly ran in the warm-up may reach into a step or two.
    if (batchCount(values.size()) == 0 && (values.empty() || durations.others.size() > 10 * durations.steadyLaunches)) {
        values = timing.replayed ? durations.replayed : durations.others;
        // The first launch finds the caches cold.
        values = values.subspan(values.size() > 1 ? 1 : 0);
    }
    timing.reading = medianReading(values);
}

} // namespace

void TimeSplit::add(const TimeSplit& other, double weight)
{
    kernelNs += other.kernelNs * weight;
    copyNs += other.copyNs * weight;
    idleNs += other.idleNs * weight;
}

RunTiming timeStep(const Run& run, const Steps& steps)
{
    const std::size_t count = steps.steadyCount();
    const std::size_t batches = batchCount(count) > 0 ? batchCount(count) : count;
    std::vector<TimeSplit> splits(batches);
    std::vector<double> totalsNs;
    for (std::size_t i = 0; i < batches; ++i) {
        const std::size_t first = steps.warmUp + count * i / batches;
        const std::size_t last = steps.warmUp + count * (i + 1) / batches;
        for (const GpuTime& gpu : summarize(run, {steps.starts[first], steps.starts[last]}).gpus) {
            if (gpu.device == steps.device)
                splits[i].add(splitOf(gpu), 1 / static_cast<double>(last - first));
        }
        totalsNs.push_back(splits[i].totalNs());
    }
    std::vector<std::size_t> kept;
    RunTiming timing{.reading = trimmedReading(totalsNs, kept)};
    for (const std::size_t i : kept)
        timing.split.add(splits[i], 1 / static_cast<double>(kept.size()));
    return timing;
}

RunTiming timeWholeRun(const Run& run)
{
    const std::vector<GpuTime> gpus = summarize(run).gpus;
    if (gpus.empty())
        return {};
    const TimeSplit split = splitOf(*std::ranges::max_element(gpus, {}, &GpuTime::busyNs));
    return {split, {split.totalNs()}};
}

std::vector<KernelTiming> timeKernels(const Run& run, const Steps* steps, std::span<const std::uint32_t> groupOf,
                                      std::size_t groups)
{
    std::vector<KernelTiming> timings(groups);
    std::vector<Durations> durations(groups);
    std::vector<const Row*> rows;
    for (std::size_t device = 0; device < run.devices.size(); ++device)
        std::ranges::copy(run.gpuRows(DeviceId(device)), std::back_inserter(rows));

    const TimeRange counted = steps ? steps->steady() : TimeRange::all();
    std::size_t step = 0;
    for (MergedCursor at(rows, TimeRange::all().begin); !at.atEnd(); at.next()) {
        const Event event = at.event();
        const EventType& type = run[event.type];
        if (type.kind != EventKind::Kernel)
            continue;
        KernelTiming& timing = timings[groupOf[type.kernel.index()]];
        Durations& list = durations[groupOf[type.kernel.index()]];
        const bool counts = counted.contains(event.startNs);
        ++timing.launches;
        timing.countedLaunches += counts ? 1 : 0;
        timing.countedNs += counts ? static_cast<double>(event.durationNs) : 0;
        if (type.replayed || !steps || !counts) {
            (type.replayed ? list.replayed : list.others).push_back(static_cast<float>(event.durationNs));
            continue;
        }
        while (event.startNs >= steps->starts[step + 1])
            ++step;
        if (std::exchange(list.step, step) != step)
            list.endStep();
        list.stepNs += static_cast<double>(event.durationNs);
        ++list.stepLaunches;
        ++list.steadyLaunches;
    }

    const double perStep = steps ? 1 / static_cast<double>(steps->steadyCount()) : 1;
    for (std::size_t i = 0; i < groups; ++i) {
        timings[i].countedLaunches *= perStep;
        timings[i].countedNs *= perStep;
        if (timings[i].launches > 0)
            finish(timings[i], durations[i]);
    }
    return timings;
}

} // namespace wg
