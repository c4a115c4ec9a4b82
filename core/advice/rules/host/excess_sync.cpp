#include "core/advice/evidence.h"
#include "core/advice/faster_kernels.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace excess_sync {

enum Cure : std::uint8_t { WaitLess, StopAnomalyDetection };

constexpr auto fixes = std::to_array<Fix>({
    {WaitLess, Cuda,
     "Work on one stream is already in order, so wait only where the host needs a result. Keep flags and sums on the "
     "GPU and read them every so many steps, or with `cudaMemcpyAsync` a step late.",
     "step<<<g, b>>>(x, error);\ncudaMemcpy(&e, error, 4, kind);",
     "step<<<g, b>>>(x, error);\nif (i % 100 == 0)\n    cudaMemcpy(&e, error, 4, kind);"},
    {WaitLess, PyTorch,
     "Keep values on the GPU, and read them once every so many steps. Each of these waits for the GPU: `.item()`, "
     "`.cpu()`, `.tolist()`, printing, `if tensor:`, indexing with a mask (use `torch.where`), `torch.tensor(..., "
     "device=...)` and `torch.cuda.synchronize()`.",
     "total += loss.item()", "total += loss.detach()"},
    {WaitLess, Jax,
     "Keep values on the GPU, and read them once every so many steps. `float()`, `.item()`, `np.asarray`, printing and "
     "`block_until_ready` each wait for the GPU.",
     "losses.append(float(loss))", "losses.append(loss)"},
    {StopAnomalyDetection, PyTorch,
     "Turn anomaly detection off. It takes a traceback for each operator, and checks each gradient for NaN on the "
     "host.",
     "torch.autograd.set_detect_anomaly(True)", "torch.autograd.set_detect_anomaly(False)"},
});

constexpr double fewestWaits = 8;

/// One bare wait at the end of each step is how a benchmark times it. That is a fault only if it costs this much.
constexpr double smallestShareOfOneWait = 0.15;

bool readsResult(const Evidence& evidence, const Graph& graph, const Graph::Call& call)
{
    if (call.kind != CallKind::Copy || call.work == Graph::none)
        return false;
    // A framework's blocking copy is an asynchronous one and a wait.
    const Graph::Work& copy = graph.workAt(call.work);
    const bool isDownload = evidence.run[copy.type].transfer == TransferKind::DeviceToHost;
    return (call.waitsFor != Graph::none || (evidence.language != Cuda && isDownload)) && copy.bytes < smallCopyBytes &&
           !isBatchable(evidence, graph, call.work);
}

/// A synchronisation, or the reading of a small result. One that long host work follows belongs to `gpu-idle`.
bool isAvoidable(const Evidence& evidence, const Graph& graph, const Graph::Call& call)
{
    if (call.kind != CallKind::Sync && !readsResult(evidence, graph, call))
        return false;
    constexpr std::size_t lookAhead = 4;
    const auto after = std::span(graph.calls).subspan(static_cast<std::size_t>(&call - graph.calls.data()) + 1);
    for (const Graph::Call& next : after.first(std::min(after.size(), lookAhead))) {
        if (next.beforeNs > (evidence.language == Cuda ? longestDispatchNs : longestFrameworkNs))
            return false;
        if (next.kind == CallKind::Launch || next.kind == CallKind::GraphLaunch)
            break;
    }
    return true;
}

/// JAX waits for a callback, which the trace does not show as a call. A wait for room in its queue is no fault.
bool followsHiddenWait(const Evidence& evidence, const Graph& graph, const Graph::Call& call)
{
    if (evidence.language != Jax || call.pollsFor == Graph::none)
        return false;
    const TimeRange gap{graph.workAt(call.pollsFor).recorded.end, call.recorded.begin};
    return 2 * evidence.model.coverage().gpuTime(evidence.device, gap).idleNs > gap.length();
}

void removeWaits(const Evidence& evidence, Graph& graph)
{
    for (Graph::Call& call : graph.calls) {
        if (followsHiddenWait(evidence, graph, call))
            call.pollsFor = Graph::none;
        if (!isAvoidable(evidence, graph, call))
            continue;
        dropCall(call);
        if (evidence.language != Cuda && call.beforeNs <= longestDispatchNs)
            call.beforeNs = 0; // The operator that read the value goes too.
        if (call.work != Graph::none) {
            Graph::Work& copy = graph.workAt(call.work);
            copy.durationNs = copy.latencyNs = 0;
            graph.limitGaps(copy, 0);
        }
    }
}

/// Anomaly detection looks at each gradient with these two.
bool checksForNan(const LaunchSite& site)
{
    return site.operation.phase == Phase::Backward && site.is({"ne", "isnan", "any", "_is_any_true"});
}

void addAnomalyDetection(const Evidence& evidence, Proposal& proposal)
{
    LaunchChanges checks(evidence);
    for (const LaunchSite& site : evidence.launches.sites) {
        if (checksForNan(site))
            checks.add(site, {0, 0});
    }
    proposal.finding.title = "Anomaly detection waits for each gradient";
    proposal.fix = {StopAnomalyDetection};
    proposal.edit = [&evidence, noChecks = checks.empty() ? Edit() : checks.propose({}).edit](Graph& graph) {
        evidence.hostWork.without(Activity::Tracebacks)(graph);
        evidence.hostWork.without(Activity::Dispatch)(graph);
        removeWaits(evidence, graph);
        if (noChecks)
            noChecks(graph);
    };
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isWait = [&](const Graph& graph, const Graph::Call& call) {
        return followsHiddenWait(evidence, graph, call) ||
               ((call.kind == CallKind::Sync || call.waitsFor != Graph::none) && isAvoidable(evidence, graph, call));
    };
    std::map<std::string_view, double> byName;
    const double waits = evidence.graph.sumOfCalls([&](const Graph& graph, const Graph::Call& call) {
        const bool chosen = isWait(graph, call);
        byName[call.pollsFor != Graph::none ? "a wait for a result" : std::string_view(run[run[call.type].name])] +=
            chosen ? 1 : 0;
        return chosen;
    });
    if (waits < fewestWaits)
        return {};

    const Edit edit = [&evidence](Graph& graph) { removeWaits(evidence, graph); };
    const double lostNs = evidence.savedBy(edit);
    const double reads = evidence.graph.sumOfCalls(std::bind_front(readsResult, std::cref(evidence)));
    if (evidence.language == Cuda && reads == 0 && !evidence.steps.empty() && evidence.model.perStep(waits) < 1.5 &&
        lostNs < smallestShareOfOneWait * evidence.steadyNs)
        return {};

    const std::string_view commonest =
        std::ranges::max_element(byName, {}, [](const auto& e) { return e.second; })->first;
    Finding finding{
        .title = "Blocking calls keep emptying the GPU's queue",
        .evidence = fmt::format("The host makes {}, most often {}. After each, the GPU has nothing to do until the "
                                "next launch reaches it, which costs {} on average.",
                                evidence.often(waits, "blocking call"), commonest, formatDuration(lostNs / waits)),
        .isMeasured = true,
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Lost to blocking calls", lostNs, true)}};
    evidence.placeAtCall(finding, isWait);
    Proposal proposal{.finding = std::move(finding), .edit = edit};
    const auto isInCheck = [&](const LaunchSite& site) {
        return checksForNan(site) && isUnder(run, site.stack, "aten::_is_any_true");
    };
    if (std::ranges::any_of(evidence.launches.sites, isInCheck))
        addAnomalyDetection(evidence, proposal);
    return {std::move(proposal)};
}

} // namespace excess_sync
} // namespace

const Rule rules::excessSync{
    .id = "excess-sync", .symptoms = {&launchBound}, .fixes = excess_sync::fixes, .ofRun = excess_sync::propose};

} // namespace wg
