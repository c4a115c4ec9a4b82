#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double fewestFrees = 3;

/// The calls that take from a pool are the cure.
bool goesToDriver(const Run& run, const Graph::Call& call)
{
    return (call.kind == CallKind::Allocate || call.kind == CallKind::Free) &&
           !contains(run[run[call.type].name], "Async");
}

} // namespace

std::optional<Proposal> allocationChurn(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&](const auto&, const Graph::Call& call) { return goesToDriver(run, call); };
    const auto isFree = [&](const auto&, const Graph::Call& call) {
        return call.kind == CallKind::Free && goesToDriver(run, call);
    };
    if (evidence.graph.sumOfCalls(isFree) < fewestFrees)
        return std::nullopt;
    const double insideNs = evidence.graph.sumOfCalls(
        [&](const auto&, const Graph::Call& call) { return goesToDriver(run, call) ? call.insideNs : 0; });

    Finding finding{
        .rule = "allocation-churn",
        .title = "Memory is allocated and freed inside the loop",
        .evidence = fmt::format("The program makes {} to allocate or free memory. They take {}, and each free also "
                                "waits for the GPU to finish all its work.",
                                evidence.often(evidence.graph.sumOfCalls(isChosen), "call"), formatDuration(insideNs)),
        .fix = evidence.isPyTorch
                   ? "Let the caching allocator keep its blocks: take torch.cuda.empty_cache() out of the loop. If "
                     "tensor sizes keep changing, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
                   : "Allocate once before the loop and reuse the buffers, or use cudaMallocAsync, which takes from "
                     "a pool.",
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Allocating and freeing", insideNs, true)}};
    evidence.placeAtCall(finding, isFree);
    return Proposal{.finding = std::move(finding), .edit = [&run](Graph& graph) {
                        for (Graph::Call& call : graph.calls) {
                            if (goesToDriver(run, call))
                                dropCall(call);
                        }
                    }};
}

} // namespace wg
