#include "core/model/model.h"

#include "core/base/units.h"
#include "core/model/graph/replay.h"
#include "core/model/profiler_cost.h"

#include <cmath>
#include <fmt/format.h>
#include <set>

namespace wg {
namespace {

bool usesSeveralStreams(const Run& run, const SteadyGraph& steady)
{
    std::set<std::uint32_t> streams;
    steady.sumOfWork([&](const Graph&, const Graph::Work& work) {
        return run[work.type].device.valid() && streams.insert(run[work.type].stream).second;
    });
    return streams.size() > 1;
}

bool hasObservedEdges(const SteadyGraph& steady)
{
    return steady.sumOfWork([](const Graph& graph, const Graph::Work& work) {
        return std::ranges::count(graph.edgesOf(work), Graph::EdgeKind::Observed, &Graph::Edge::kind);
    }) > steady.sumOfWork([](const Graph&, const Graph::Work&) { return 0.01; });
}

std::string whyOrderIsKept(const Run& run, const Process& process)
{
    const std::string effect =
        ", so work keeps the order that was observed, and a saving may be larger than predicted.";
    // torch.profiler leaves the event's record out under CUDA 13.
    if (process.hasDependencies)
        return "The trace does not say what some waits between streams are for" + effect;
    const char* remedy = "torch.profiler records them with `_ExperimentalConfig(enable_cuda_sync_events=True)`.";
    if (!run.wasImported())
        remedy = "Record the program again to get them.";
    else if (run.start.producer.starts_with("Nsight"))
        remedy = "Profile with `nsys profile --cuda-event-trace=true` to get them.";
    return fmt::format("This run does not have the dependencies between its streams{} {}", effect, remedy);
}

} // namespace

const Model& Model::of(const Run& run, const StepChoice& choice)
{
    const bool isAutomatic = choice.range.empty() && (!choice.level || choice.level == StepLevels::of(run).automatic);
    const std::string key = isAutomatic ? "" : fmt::format("{} {}", choice.level.value_or(0), choice.range);
    return run.derived.get<Model>([&] { return Model(run, isAutomatic ? StepChoice() : choice); }, key);
}

const Steps& Model::steps() const
{
    return m_steps.get([&] { return findSteps(m_run, m_choice); });
}

const GraphOptions& Model::graphOptions() const
{
    return m_graphOptions.get([&] { return GraphOptions{modelledWorkers(m_run), findFreshStarts(m_run, steps())}; });
}

const Model::Replayed& Model::replayed() const
{
    return m_replayed.get([&] {
        SteadyGraph graph = buildSteadyGraph(m_run, steps(), graphOptions());
        SteadyTimes times{graph.recordedNs(), graph.lengthNs(keepRecordedDependencies), graph.lengthNs()};
        graph.apply(withoutTraceCost(m_run));
        const double withDetailsNs = graph.lengthNs();
        graph.apply(withoutDetailCost(m_run));
        times.bareNs = graph.lengthNs();
        times.detailCostNs = withDetailsNs - times.bareNs;
        // A trace of the host alone has steps, and nothing to replay.
        if (graph.windows.empty() && !steps().empty()) {
            const auto timeNs = static_cast<double>(steps().steadyTime().without(steps().paused).length());
            times = {timeNs, timeNs, timeNs, timeNs};
        }
        return Replayed{std::move(graph), times};
    });
}

double Model::perStep(double steadyNs) const
{
    return steadyNs / static_cast<double>(std::max<std::size_t>(steps().steadyCount, 1));
}

Graph Model::graphOf(TimeRange range) const
{
    return buildGraph(
        m_run, {range, steps().empty() ? steps().steadyRange.begin : std::min(steps().bounds[0].begin, range.begin)},
        {graphOptions().workers});
}

IntervalSet Model::detailedTime() const
{
    const Worker* busiest = coverage().busiest();
    if (!busiest || !m_run.isPlanned("stacks"))
        return {};
    const Steps& all = steps();
    IntervalSet time;
    for (const TimeRange phase : coverage().detailed(busiest->process).ranges()) {
        std::size_t first = all.bounds.firstEndingAfter(phase.begin);
        first += first < all.size() && all.bounds[first].begin < phase.begin ? 1 : 0;
        const std::size_t end = all.bounds.firstEndingAfter(phase.end);
        first = first < end ? std::clamp(all.warmUpCount, first, end - 1) : first; // The warm-up only if it must.
        time.append(first < end ? all.bounds[first].united(all.bounds[end - 1]) : phase);
    }
    return time;
}

bool Model::isOneOffGap(TimeNs time) const
{
    const Steps& all = steps();
    const std::optional<std::size_t> step = all.bounds.stepAt(time);
    const bool isSteadyTime = all.empty() ? time > coverage().workSpan().value_or(TimeRange()).begin
                                          : step && (all.isSteady(*step) || all.kinds[*step] == StepKind::Interrupted);
    return !isSteadyTime || std::ranges::binary_search(graphOptions().freshStarts, time);
}

double Model::shareOutsideLoop() const
{
    const Worker* busiest = coverage().busiest();
    if (!busiest || steps().empty())
        return 0;
    const TimeRange loop = steps().bounds[0].united(steps().bounds[steps().size() - 1]);
    const auto allNs = static_cast<double>(m_run.busyTime(busiest->device, busiest->span).kernelNs);
    return allNs > 0 ? std::max(1 - static_cast<double>(m_run.busyTime(busiest->device, loop).kernelNs) / allNs, 0.0)
                     : 0;
}

std::vector<std::string> Model::limits() const
{
    std::vector<std::string> limits;
    const Worker* busiest = coverage().busiest();
    if (!busiest)
        return limits;
    if (usesSeveralStreams(m_run, graph()) && (!m_run[busiest->process].hasDependencies || hasObservedEdges(graph())))
        limits.push_back(whyOrderIsKept(m_run, m_run[busiest->process]));
    const bool canBeLight = m_run.isPlanned("stacks") && m_run.isPlanned("hotspots") == m_run.asked("hotspots");
    if (canBeLight && !steps().empty() && steps().kinds[steps().typical] != StepKind::Light)
        limits.emplace_back("Too few steps had only the trace on, so the host's times hold some of the cost of the "
                            "other collectors. Let the program run for longer, or record with `--collect trace`.");
    constexpr double notable = 0.05;
    if (const double missing = 1 - times().explainedNs / std::max(times().replayedNs, 1.0);
        missing > notable && times().replayedNs > 0)
        limits.push_back(fmt::format(
            "Some work waits for something that the trace does not show, such as free SMs or "
            "another process. Those waits are kept as they were seen. Without them the replay would be {} shorter.",
            formatPercent(missing)));
    if (const double outside = shareOutsideLoop(); outside > notableShareOutsideLoop)
        limits.push_back(fmt::format("{} of the kernel time lies before or after the loop, and is not replayed. "
                                     "--step-level chooses another loop.",
                                     formatPercent(outside)));
    if (coverage().workers().size() > mostModelledWorkers)
        limits.push_back(fmt::format("The {} busiest of {} ranks are replayed.", mostModelledWorkers,
                                     formatCount(coverage().workers().size())));
    return limits;
}

} // namespace wg
