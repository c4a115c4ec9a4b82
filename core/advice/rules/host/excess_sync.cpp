#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double fewestWaits = 8;

/// A synchronisation, or the reading of a small result. One that long host work follows belongs to `gpu-idle`.
bool isAvoidable(const Run& run, const Graph& graph, const Graph::Call& call)
{
    const bool readsResult = call.kind == CallKind::Copy && call.work != Graph::none && call.waitsFor != Graph::none &&
                             graph.workAt(call.work).bytes < smallCopyBytes && !isBatchable(run, graph, call.work);
    if (call.kind != CallKind::Sync && !readsResult)
        return false;
    constexpr std::size_t lookAhead = 4;
    const auto after = std::span(graph.calls).subspan(static_cast<std::size_t>(&call - graph.calls.data()) + 1);
    for (const Graph::Call& next : after.first(std::min(after.size(), lookAhead))) {
        if (next.beforeNs > longestDispatchNs)
            return false;
        if (next.kind == CallKind::Launch || next.kind == CallKind::GraphLaunch)
            break;
    }
    return true;
}

void removeWaits(const Run& run, Graph& graph)
{
    for (Graph::Call& call : graph.calls) {
        if (!isAvoidable(run, graph, call))
            continue;
        dropCall(call);
        if (call.work != Graph::none) {
            Graph::Work& copy = graph.workAt(call.work);
            copy.durationNs = copy.latencyNs = 0;
            graph.limitGaps(copy, 0);
        }
    }
}

} // namespace

std::optional<Proposal> excessSync(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&run](const Graph& graph, const Graph::Call& call) { return isAvoidable(run, graph, call); };
    std::map<StringId, double> byName;
    const double waits = evidence.graph.sumOfCalls([&](const Graph& graph, const Graph::Call& call) {
        const bool chosen = isChosen(graph, call);
        byName[run[call.type].name] += chosen ? 1 : 0;
        return chosen;
    });
    if (waits < fewestWaits)
        return std::nullopt;

    const Edit edit = [&run](Graph& graph) { removeWaits(run, graph); };
    const double lostNs = evidence.steadyNs - evidence.graph.lengthNs(edit);
    const StringId commonest = std::ranges::max_element(byName, {}, [](const auto& e) { return e.second; })->first;
    Finding finding{
        .rule = "excess-sync",
        .title = "Blocking calls keep emptying the GPU's queue",
        .evidence = fmt::format("The host makes {}, most often {}. After each, the GPU has nothing to do until the "
                                "next launch reaches it, which costs {} on average.",
                                evidence.often(waits, "blocking call"), run[commonest], formatDuration(lostNs / waits)),
        .fix = evidence.isPyTorch
                   ? "Keep .item(), .cpu(), .tolist(), printing, `if tensor:` and torch.cuda.synchronize() out of the "
                     "loop: add up on the GPU, and read the result once every so many steps."
                   : "Work on one stream is already in order, so wait only where the host needs a result. Keep flags "
                     "and sums on the GPU and read them every so many steps, or with cudaMemcpyAsync a step late.",
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Lost to blocking calls", lostNs, true)}};
    evidence.placeAtCall(finding, isChosen);
    return Proposal{.finding = std::move(finding), .edit = edit};
}

} // namespace wg
