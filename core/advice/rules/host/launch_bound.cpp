#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace launch_bound {

enum Cure : std::uint8_t { Capture, CaptureMore, StaticCache };

constexpr auto fixes = std::to_array<Fix>({
    {Capture, Cuda, "Capture the launches once in a CUDA graph and replay it, or fuse neighbouring kernels into one.",
     "for (int i = 0; i < n; ++i)\n    launchAll(s);",
     "cudaStreamBeginCapture(s, mode);\nlaunchAll(s);\ncudaStreamEndCapture(s, &graph);\ncudaGraphInstantiate(&exec, "
     "graph);\nfor (int i = 0; i < n; ++i)\n    cudaGraphLaunch(exec, s);"},
    {Capture, PyTorch,
     "Launch fewer, larger kernels. Replay the step as a CUDA graph, with `torch.compile` or `torch.cuda.graph`. Or "
     "give each launch more to do: raise the batch size, and batch what a Python loop does one item at a time.",
     "out = model(x)", "model = torch.compile(model, mode=\"reduce-overhead\")\nout = model(x)"},
    {StaticCache, PyTorch,
     "Generate with a static cache. Its shapes do not change, so each token's pass can be compiled and replayed as a "
     "CUDA graph. A larger batch also shares the cost.",
     "model.generate(**inputs)", "model.generate(**inputs, cache_implementation=\"static\")"},
    {Capture, Jax,
     "Each call from Python does too little. Put `jax.jit` around the whole step, and move Python loops into it with "
     "`jax.lax.scan`, or with `jax.vmap` where the rounds are independent.",
     "for _ in range(n):\n    x = step(x)",
     "@jax.jit\ndef run(x):\n    return lax.scan(lambda x, _: (step(x), None), x, length=n)[0]"},
    {CaptureMore, Cuda,
     "Most of the work already runs in CUDA graphs, but they are short. Put several steps into one graph.",
     "capture([&] { step(s); });", "capture([&] { for (int i = 0; i < 100; ++i) step(s); });"},
    {CaptureMore, PyTorch,
     "Most of the work already runs in CUDA graphs, so what remains is the code between them. Capture the whole step, "
     "with its loss and optimiser, in one graph, or raise the batch size.",
     "loss_fn(model(x), y).backward()\noptimizer.step()",
     "with torch.cuda.graph(graph):\n    loss_fn(model(x), y).backward()\n    optimizer.step()  # "
     "capturable=True\ngraph.replay()"},
});

constexpr double fewestLaunches = 50;
constexpr float graphGapNs = 300;

/// A launch that takes very long is loading code or waiting for a lock, which a graph does not cure.
bool isLaunch(const Graph::Call& call)
{
    return call.kind == CallKind::GraphLaunch ||
           ((call.kind == CallKind::Launch || call.kind == CallKind::Memset) && call.insideNs <= longestDispatchNs);
}

bool isCapturable(const Run& run, const Graph& graph, const Graph::Call& call)
{
    const bool copiesOnGpu =
        call.kind == CallKind::Copy && call.work != Graph::none && !crossesBus(run[graph.workAt(call.work).type]);
    return call.waitsFor == Graph::none &&
           (isLaunch(call) || ordersWork(call.kind) || call.kind == CallKind::HostLaunch || copiesOnGpu);
}

/// Each run of launches becomes one graph, which costs what its first launch did.
void captureInGraphs(const Evidence& evidence, Graph& graph)
{
    bool inGraph = false;
    for (Graph::Call& call : graph.calls) {
        const bool joins = isCapturable(evidence.run, graph, call);
        if (inGraph && joins && call.beforeNs > longestDispatchNs) {
            call.beforeNs -= evidence.hostWork.timeBefore(call, Activity::Dispatch);
        } else if (inGraph && joins) {
            call.beforeNs = call.insideNs = 0;
            if (call.work != Graph::none) {
                Graph::Work& work = graph.workAt(call.work);
                work.latencyNs = 0;
                graph.limitGaps(work, graphGapNs);
            }
        }
        inGraph = joins || (inGraph && call.waitsFor == Graph::none);
    }
}

Cure cureFor(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isInGraph = [&](const Graph&, const Graph::Work& work) {
        return work.kernel.valid() && run[work.type].inGraph;
    };
    const auto isKernel = [](const Graph&, const Graph::Work& work) { return work.kernel.valid(); };
    if (evidence.language == Jax)
        return Capture;
    if (2 * evidence.graph.sumOfWork(isInGraph) > evidence.graph.sumOfWork(isKernel))
        return CaptureMore;
    const StackId stack = evidence.stackOf([](const Graph&, const Graph::Call& call) { return isLaunch(call); });
    return evidence.language == PyTorch && isUnder(run, stack, "transformers/generation/") ? StaticCache : Capture;
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const SteadyGraph& steady = evidence.graph;
    const auto isChosen = [](const auto&, const Graph::Call& call) { return isLaunch(call); };
    const double launches = steady.sumOfCalls(isChosen);
    if (launches < fewestLaunches)
        return {};
    const double hostNs = steady.sumOfCalls([&](const Graph& graph, const Graph::Call& call) {
        const float beforeNs =
            call.beforeNs <= longestDispatchNs ? call.beforeNs : evidence.hostWork.timeBefore(call, Activity::Dispatch);
        return isCapturable(evidence.run, graph, call) ? std::max(call.insideNs + beforeNs, 0.0F) : 0;
    }) / launches;
    const double gpuNs = steady.sumOfWork([](const Graph& graph, const Graph::Work& work) {
        return work.call != Graph::none && isLaunch(graph.callAt(work.call)) ? work.durationNs : 0;
    }) / launches;

    const double longerNs = std::max({hostNs, gpuNs, 1.0});
    Finding finding{
        .title = gpuNs > 4 * hostNs && evidence.busyNs > 0.9 * evidence.steadyNs
                     ? "The short gaps between kernels add up"
                     : "Kernels are too short for the cost of launching them",
        .evidence = fmt::format("The program makes {}. On average each costs the host {}, not counting tracing, and "
                                "keeps the GPU busy for {}. The GPU is idle {} of the time.",
                                evidence.often(launches, "launch", "launches"), formatDuration(hostNs),
                                formatDuration(gpuNs), formatPercent(1 - evidence.busyNs / evidence.steadyNs)),
        .isMeasured = true,
        .bars = {{"Host, a launch", hostNs / longerNs, formatDuration(hostNs), true},
                 {"GPU, a launch", gpuNs / longerNs, formatDuration(gpuNs)}}};
    evidence.placeAtCall(finding, isChosen);
    return {Proposal{std::move(finding), {cureFor(evidence)}, std::bind_front(captureInGraphs, std::cref(evidence))}};
}

} // namespace launch_bound
} // namespace

const Rule rules::launchBound{.id = "launch-bound", .fixes = launch_bound::fixes, .ofRun = launch_bound::propose};

} // namespace wg
