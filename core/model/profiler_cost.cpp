#include "core/model/profiler_cost.h"

#include "core/base/quantile.h"

namespace wg {
namespace {

// Measured on an H100 against the same programs without the profiler. Those of stacks serve older recordings, which do
// not hold the cost that was measured in the run.
constexpr float tracingNsPerCall = 2000;
constexpr float nativeStackNsPerCall = 1200;
constexpr float pythonStackNsPerCall = 2200;
constexpr float tracingNsPerGraphNode = 200;

/// A launch that took longer while samples were being read was held up by that.
constexpr float longestUnhinderedNs = 50'000;
constexpr float usualLaunchNs = 8000;

/// Under PyTorch the tracer runs on cold caches, so its cost goes with the speed of the host, as a launch's time does.
/// It was 4 µs where a launch took 6, and 9 µs where one took 11.
float tracingNsPerPyTorchCall(const Graph& graph)
{
    constexpr float shareOfLaunch = 0.7F;
    constexpr float mostNs = 10'000;
    std::vector<float> launchNs;
    for (const Graph::Call& call : graph.calls) {
        if (call.kind == CallKind::Launch)
            launchNs.push_back(call.insideNs);
    }
    return std::clamp(shareOfLaunch * (launchNs.empty() ? usualLaunchNs : quantile(launchNs, 0.5)), tracingNsPerCall,
                      mostNs);
}

bool isOurs(const Run& run)
{
    return !run.wasImported() && !run.start.producer.empty();
}

float stackNsPerCall(const Run& run)
{
    double calls = 0;
    double costNs = 0;
    for (const CapturePhase& phase : run.phases) {
        calls += static_cast<double>(phase.calls);
        costNs += static_cast<double>(phase.costNs);
    }
    if (calls > 0)
        return static_cast<float>(costNs / calls);
    bool hasPython = false;
    for (std::size_t i = 0; i < run.frames.size() && !hasPython; ++i)
        hasPython = run.frames[i].kind == FrameKind::Python;
    return hasPython ? pythonStackNsPerCall : nativeStackNsPerCall;
}

IntervalSet sampleReads(const Run& run)
{
    std::vector<TimeRange> reads;
    for (const SampleInterval& interval : run.sampleIntervals) {
        if (interval.readNs > 0)
            reads.push_back({interval.range.end - interval.readNs, interval.range.end});
    }
    return IntervalSet(std::move(reads));
}

/// Part of a cost lies outside the call's own timestamps. No collector more than doubles a call.
void shorten(Graph::Call& call, float mostNs)
{
    const float insideNs = std::max(call.insideNs, 0.0F);
    const float costNs = std::clamp((call.beforeNs + insideNs) / 2, 0.0F, mostNs);
    const float fromInsideNs = std::min(costNs, insideNs / 2);
    call.insideNs -= fromInsideNs;
    call.beforeNs -= costNs - fromInsideNs;
}

} // namespace

Edit withoutTraceCost(const Run& run)
{
    if (!isOurs(run))
        return [](Graph&) {};
    const bool isPyTorch = std::ranges::count(run.processes, "pytorch", &Process::framework) > 0;
    return [&run, isPyTorch](Graph& graph) {
        const float callNs = isPyTorch ? tracingNsPerPyTorchCall(graph) : tracingNsPerCall;
        for (Graph::Call& call : graph.calls)
            shorten(call, callNs);
        for (const Graph::Work& work : graph.work) {
            for (Graph::Edge& edge :
                 work.type.valid() && run[work.type].inGraph ? graph.edgesOf(work) : std::span<Graph::Edge>())
                edge.delayNs -= std::clamp(edge.delayNs, 0.0F, tracingNsPerGraphNode);
        }
    };
}

Edit withoutDetailCost(const Run& run)
{
    if (!isOurs(run))
        return [](Graph&) {};
    return [&run, stackNs = stackNsPerCall(run), reads = sampleReads(run)](Graph& graph) {
        const auto heldNs = [&](const Graph::Call& call) {
            return submitsWork(call.kind) && call.insideNs > longestUnhinderedNs
                       ? std::min(static_cast<float>(reads.lengthWithin(call.recorded)), call.insideNs - usualLaunchNs)
                       : 0;
        };
        for (Graph::Work& work : graph.work) { // Its delay counts from the start of its call.
            const float lateNs = work.call != Graph::none ? heldNs(graph.callAt(work.call)) : 0;
            const float unexplainedNs = std::clamp(work.unexplainedNs, 0.0F, lateNs);
            work.unexplainedNs -= unexplainedNs;
            work.latencyNs -= std::clamp(work.latencyNs - usualLaunchNs, 0.0F, lateNs - unexplainedNs);
        }
        for (Graph::Call& call : graph.calls) {
            call.insideNs -= heldNs(call);
            if (call.type.valid() && run[call.type].stack.valid())
                shorten(call, stackNs);
        }
    };
}

} // namespace wg
