#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double fewestLaunches = 50;
constexpr float graphGapNs = 300;

/// A launch that takes very long is loading code or waiting for a lock, which a graph does not cure.
bool isCapturable(const Graph::Call& call)
{
    return (call.kind == CallKind::Launch || call.kind == CallKind::Memset) && call.insideNs <= longestDispatchNs;
}

/// Each run of launches becomes one graph, which costs what its first launch did.
void captureInGraphs(Graph& graph)
{
    bool inGraph = false;
    for (Graph::Call& call : graph.calls) {
        if (inGraph && isCapturable(call) && call.beforeNs <= longestDispatchNs) {
            call.beforeNs = call.insideNs = 0;
            if (call.work != Graph::none) {
                Graph::Work& work = graph.workAt(call.work);
                work.latencyNs = 0;
                graph.limitGaps(work, graphGapNs);
            }
        }
        inGraph = isCapturable(call) || (inGraph && call.waitsFor == Graph::none);
    }
}

} // namespace

std::optional<Proposal> launchBound(const Evidence& evidence)
{
    const SteadyGraph& steady = evidence.graph;
    const auto isLaunch = [](const auto&, const Graph::Call& call) { return isCapturable(call); };
    const double launches = steady.sumOfCalls(isLaunch);
    if (launches < fewestLaunches)
        return std::nullopt;
    const double hostNs = steady.sumOfCalls([](const auto&, const Graph::Call& call) {
        return isCapturable(call) ? call.insideNs + (call.beforeNs <= longestDispatchNs ? call.beforeNs : 0) : 0;
    }) / launches;
    const double gpuNs = steady.sumOfWork([](const Graph& graph, const Graph::Work& work) {
        const bool launched = work.call != Graph::none && isCapturable(graph.callAt(work.call));
        return launched ? work.durationNs : 0;
    }) / launches;

    const double longerNs = std::max({hostNs, gpuNs, 1.0});
    Finding finding{
        .rule = "launch-bound",
        .title = gpuNs > 4 * hostNs && evidence.busyNs > 0.9 * evidence.steadyNs
                     ? "The short gaps between kernels add up"
                     : "Kernels are too short for the cost of launching them",
        .evidence = fmt::format("The program makes {}. On average each costs the host {}, not counting tracing, and "
                                "keeps the GPU busy for {}. The GPU is idle {} of the time.",
                                evidence.often(launches, "launch", "launches"), formatDuration(hostNs),
                                formatDuration(gpuNs), formatPercent(1 - evidence.busyNs / evidence.steadyNs)),
        .fix = evidence.isPyTorch
                   ? "Launch fewer, larger kernels: use torch.compile(mode=\"reduce-overhead\") or capture the step "
                     "with torch.cuda.graph, give the optimiser fused=True, or raise the batch size."
                   : "Capture the launches once in a CUDA graph (cudaStreamBeginCapture) and replay it, or fuse "
                     "neighbouring kernels into one.",
        .bars = {{"Host, a launch", hostNs / longerNs, formatDuration(hostNs), true},
                 {"GPU, a launch", gpuNs / longerNs, formatDuration(gpuNs)}}};
    evidence.placeAtCall(finding, isLaunch);
    return Proposal{.finding = std::move(finding), .edit = captureInGraphs};
}

} // namespace wg
