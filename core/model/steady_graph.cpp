#include "core/model/steady_graph.h"

#include "core/model/graph/replay.h"
#include "core/model/job/job_model.h"
#include "core/store/merged_cursor.h"

#include <cmath>

namespace wg {
namespace {

constexpr double mostWorkInWhole = 48'000;
constexpr double workInWindow = 3000;
constexpr std::size_t mostWindows = 16;
constexpr std::size_t fewestWindows = 3;

/// A step with more work is modelled by parts of it.
constexpr double mostWorkInStep = 100'000;

double countWork(std::span<const Worker* const> workers, TimeRange range)
{
    double count = 0;
    for (const Worker* worker : workers) {
        for (const Row* row : worker->rows) {
            for (const Row::Part& part : row->partsNear(range))
                count += static_cast<double>(part.block->firstStartingFrom(range.end) -
                                             part.block->firstStartingFrom(range.begin));
        }
    }
    return count;
}

/// The time at which `share` of `time` has passed.
TimeNs timeAt(const IntervalSet& time, double share)
{
    DurationNs restNs = std::llround(share * static_cast<double>(time.length()));
    for (const TimeRange range : time.ranges()) {
        if (restNs < range.length())
            return range.begin + restNs;
        restNs -= range.length();
    }
    return time.ranges().back().end - 1;
}

std::vector<TimeRange> sampleWindows(const Steps& steps, const IntervalSet& time, double work)
{
    const double workInStep = steps.empty() ? INFINITY : work / static_cast<double>(steps.steadyCount);
    const bool bySteps = workInStep <= mostWorkInStep;
    const std::size_t count = bySteps
                                  ? std::clamp(static_cast<std::size_t>(mostWorkInWhole / std::max(workInStep, 1.0)),
                                               fewestWindows, mostWindows)
                                  : mostWindows;
    const double share = std::min(workInWindow / work, 1 / static_cast<double>(count));
    std::vector<TimeRange> windows;
    for (std::size_t i = 0; i < count; ++i) {
        const TimeNs beginNs = timeAt(time, (static_cast<double>(i) + 0.5) / static_cast<double>(count) - share / 2);
        TimeRange window{beginNs, beginNs + std::llround(share * static_cast<double>(time.length())) + 1};
        window = window.intersected(time.overlapping(window).front());
        if (bySteps)
            window = steps.bounds[steps.bounds.firstEndingAfter(window.begin)].united(
                steps.bounds[steps.bounds.firstEndingAfter(window.begin + window.length() * 9 / 10)]);
        windows.push_back(window);
    }
    return windows;
}

} // namespace

double SteadyGraph::lengthNs() const
{
    double totalNs = 0;
    for (const Graph& graph : windows)
        totalNs += graph.weight * Replay(graph).lengthNs();
    return totalNs;
}

double SteadyGraph::recordedNs() const
{
    double totalNs = 0;
    for (const Graph& graph : windows)
        totalNs += graph.weight * graph.recordedNs;
    return totalNs;
}

double SteadyGraph::lengthNs(const Edit& edit) const
{
    double totalNs = 0;
    Graph changed;
    for (const Graph& graph : windows) {
        edit(changed = graph);
        totalNs += graph.weight * Replay(changed).lengthNs();
    }
    return totalNs;
}

void SteadyGraph::apply(const Edit& edit)
{
    std::ranges::for_each(windows, edit);
}

std::vector<const Worker*> modelledWorkers(const Run& run)
{
    std::vector<const Worker*> workers;
    for (const Worker& worker : Coverage::of(run).workers())
        workers.push_back(&worker);
    std::ranges::stable_sort(workers, std::greater(), &Worker::workNs);
    // The straggler has the least work, as it alone does not wait in its collectives.
    if (const RankDigest* late = workers.size() > mostModelledWorkers ? JobModel::of(run).straggler() : nullptr)
        std::stable_partition(workers.begin() + 1, workers.end(),
                              [&](const Worker* each) { return each->process == late->time.process; });
    workers.resize(std::min(workers.size(), mostModelledWorkers));
    return workers;
}

std::vector<TimeNs> findFreshStarts(const Run& run, const Steps& steps)
{
    const Coverage& coverage = Coverage::of(run);
    const Worker* worker = coverage.busiest();
    if (!worker || (!steps.empty() && steps.isSteady(0)))
        return {};
    // Reads only the blocks in which a kernel's type occurs first.
    std::map<std::pair<StringId, std::uint64_t>, TimeNs> firstRuns; // A JIT compiler reuses names for new code.
    std::vector<bool> isSeen(run.types.size());
    for (const Row* row : worker->rows) {
        std::vector<TypeId> seenInRow;
        for (const Row::Part& part : row->parts()) {
            const auto isNew = [&](TypeId type) { return !isSeen[type.index()]; };
            const bool hasNew = std::ranges::any_of(part.block->totals(), isNew, &TypeTotal::type);
            for (std::size_t i = 0; hasNew && i < part.size; ++i) {
                const TypeId type = part.block->type(i);
                if (!isNew(type))
                    continue;
                isSeen[type.index()] = true;
                seenInRow.push_back(type);
                if (const KernelId kernel = run[type].kernel; kernel.valid()) {
                    const std::pair code(run[kernel].symbol, run[kernel].shape.cubin);
                    TimeNs& timeNs = firstRuns.try_emplace(code, INT64_MAX).first->second;
                    timeNs = std::min(timeNs, part.block->startNs(i));
                }
            }
        }
        for (const TypeId type : seenInRow)
            isSeen[type.index()] = false;
    }
    std::vector<TimeNs> times;
    times.reserve(firstRuns.size());
    for (const auto& entry : firstRuns)
        times.push_back(entry.second);
    for (const TimeRange pause : coverage.gaps(worker->process).paused.ranges()) {
        if (const MergedCursor next(worker->rows, pause.end); !next.atEnd())
            times.push_back(next.startNs());
    }
    std::ranges::sort(times);
    return times;
}

SteadyGraph buildSteadyGraph(const Run& run, const Steps& steps, const GraphOptions& options)
{
    const IntervalSet time = steps.steadyTime();
    if (options.workers.empty() || time.empty())
        return {};
    double work = 0;
    for (const TimeRange range : time.ranges())
        work += countWork(options.workers, range);
    if (work == 0)
        return {};

    SteadyGraph steady{.isWhole = work <= mostWorkInWhole && time.ranges().size() <= mostWindows};
    const std::vector<TimeRange> windows =
        steady.isWhole ? std::vector(time.ranges().begin(), time.ranges().end()) : sampleWindows(steps, time, work);
    const TimeNs firstNs = steps.empty() ? steps.steadyRange.begin : steps.bounds[0].begin;
    for (const TimeRange window : windows) {
        // Another phase of the program is no lead-in.
        const std::optional<std::size_t> step = steps.bounds.stepAt(window.begin);
        const bool isApart = step && !steps.bounds.followsOn(*step) && steps.bounds[*step].begin == window.begin;
        steady.windows.push_back(buildGraph(run, {window, isApart ? window.begin : firstNs}, options));
    }
    if (steady.isWhole)
        return steady;

    std::erase_if(steady.windows, [](const Graph& graph) { return graph.recordedNs <= 0; });
    const IntervalSet& unobserved = Coverage::of(run).gaps(options.workers.front()->process).unobserved;
    const auto totalNs = static_cast<double>(time.without(unobserved).length());
    for (Graph& graph : steady.windows)
        graph.weight = totalNs / static_cast<double>(steady.windows.size()) / graph.recordedNs;
    return steady;
}

} // namespace wg
