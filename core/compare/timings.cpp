#include "core/compare/timings.h"

#include "core/store/merged_cursor.h"

#include <utility>

namespace wg {
namespace {

/// Of the busiest process, on its GPU. Another process's pauses change nothing here.
TimeSplit splitOf(const Run& run, TimeRange range)
{
    const Coverage& coverage = Coverage::of(run);
    const Worker* worker = coverage.busiest();
    if (!worker)
        return {.idleNs = static_cast<double>(range.length())};
    const BusyTime busy = run.busyTime(worker->device, range);
    const DurationNs pausedNs = coverage.withoutWork(worker->device, coverage.gaps(worker->process).unobserved, range);
    return {static_cast<double>(busy.kernelNs), static_cast<double>(busy.anyNs - busy.kernelNs),
            static_cast<double>(range.length() - busy.anyNs - pausedNs)};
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
    const std::size_t count = steps.steadyCount;
    const std::size_t batches = batchCount(count) > 0 ? batchCount(count) : count;
    std::vector<TimeSplit> splits(batches);
    std::vector<double> totalsNs;
    const IntervalSet steady = steps.steadyTime();
    for (std::size_t i = 0; i < batches; ++i) {
        const std::size_t first = count * i / batches;
        const std::size_t last = count * (i + 1) / batches;
        const TimeRange range = steps.bounds[steps.steadyStep(first)].united(steps.bounds[steps.steadyStep(last - 1)]);
        for (const TimeRange part : steady.overlapping(range))
            splits[i].add(splitOf(run, part.intersected(range)), 1 / static_cast<double>(last - first));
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
    const Coverage& coverage = Coverage::of(run);
    if (!coverage.busiest())
        return {};
    const TimeSplit split = splitOf(run, coverage.workSpan(coverage.busiest()->device)->intersected(run.span));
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

    std::size_t step = 0;
    TimeRange stepRange{TimeRange::all().begin, TimeRange::all().begin};
    for (MergedCursor at(rows, TimeRange::all().begin); !at.atEnd(); at.next()) {
        const Event event = at.event();
        const EventType& type = run[event.type];
        if (type.kind != EventKind::Kernel)
            continue;
        KernelTiming& timing = timings[groupOf[type.kernel.index()]];
        Durations& list = durations[groupOf[type.kernel.index()]];
        if (steps && event.startNs >= stepRange.end) {
            while (step < steps->size() && steps->bounds[step].end <= event.startNs)
                ++step;
            stepRange = step < steps->size() ? steps->bounds[step] : TimeRange{INT64_MAX, INT64_MAX};
        }
        const bool counts = !steps || (stepRange.contains(event.startNs) && steps->isSteady(step));
        ++timing.launches;
        timing.countedLaunches += counts ? 1 : 0;
        timing.countedNs += counts ? static_cast<double>(event.durationNs) : 0;
        if (type.replayed || !steps || !counts) {
            (type.replayed ? list.replayed : list.others).push_back(static_cast<float>(event.durationNs));
            continue;
        }
        if (std::exchange(list.step, step) != step)
            list.endStep();
        list.stepNs += static_cast<double>(event.durationNs);
        ++list.stepLaunches;
        ++list.steadyLaunches;
    }

    const double perStep = steps ? 1 / static_cast<double>(steps->steadyCount) : 1;
    for (std::size_t i = 0; i < groups; ++i) {
        timings[i].countedLaunches *= perStep;
        timings[i].countedNs *= perStep;
        if (timings[i].launches > 0)
            finish(timings[i], durations[i]);
    }
    return timings;
}

} // namespace wg
