#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace allocation_churn {

enum Cure : std::uint8_t { Reuse, KeepCache };

constexpr auto fixes = std::to_array<Fix>({
    {Reuse, Cuda,
     "Allocate once before the loop and reuse the buffers, or use `cudaMallocAsync`, which takes from a pool.",
     "cudaMalloc(&p, n);\nwork<<<g, b, 0, s>>>(p);\ncudaFree(p);",
     "cudaMallocAsync(&p, n, s);\nwork<<<g, b, 0, s>>>(p);\ncudaFreeAsync(p, s);"},
    {Reuse, PyTorch,
     "Let the caching allocator keep its blocks. Take any `torch.cuda.empty_cache()` out of the loop, and if tensor "
     "sizes keep changing, let its segments grow.",
     "python train.py", "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True python train.py"},
    {KeepCache, PyTorch,
     "Take `torch.cuda.empty_cache()` out of the loop. The next step needs the same memory, and has to get it from the "
     "driver again.",
     "optimizer.step()\ntorch.cuda.empty_cache()", "optimizer.step()"},
    {Reuse, Jax, "Let XLA keep its pool of memory.", "XLA_PYTHON_CLIENT_ALLOCATOR=platform python train.py",
     "python train.py"},
});

constexpr double fewestFrees = 3;

/// The calls that take from a pool are the cure.
bool goesToDriver(const Run& run, const Graph::Call& call)
{
    return (call.kind == CallKind::Allocate || call.kind == CallKind::Free) &&
           !contains(run[run[call.type].name], "Async");
}

std::vector<Proposal> propose(const Evidence& evidence)
{
    const Run& run = evidence.run;
    const auto isChosen = [&](const auto&, const Graph::Call& call) { return goesToDriver(run, call); };
    const auto isFree = [&](const auto&, const Graph::Call& call) {
        return call.kind == CallKind::Free && goesToDriver(run, call);
    };
    if (evidence.graph.sumOfCalls(isFree) < fewestFrees)
        return {};
    const double insideNs = evidence.graph.sumOfCalls(
        [&](const auto&, const Graph::Call& call) { return goesToDriver(run, call) ? call.insideNs : 0; });

    Finding finding{
        .title = "Memory is allocated and freed inside the loop",
        .evidence = fmt::format("The program makes {} to allocate or free memory. They take {}, and each free also "
                                "waits for the GPU to finish all its work.",
                                evidence.often(evidence.graph.sumOfCalls(isChosen), "call"), formatDuration(insideNs)),
        .isMeasured = true,
        .bars = {evidence.bar("GPU busy", evidence.busyNs), evidence.bar("Allocating and freeing", insideNs, true)}};
    evidence.placeAtCall(finding, isFree);
    const bool emptiesCache = isUnder(run, evidence.stackOf(isFree), "empty_cache");
    return {Proposal{
        .finding = std::move(finding), .fix = {emptiesCache ? KeepCache : Reuse}, .edit = [&run](Graph& graph) {
            for (Graph::Call& call : graph.calls) {
                if (goesToDriver(run, call))
                    dropCall(call);
            }
        }}};
}

} // namespace allocation_churn
} // namespace

const Rule rules::allocationChurn{.id = "allocation-churn",
                                  .symptoms = {&launchBound},
                                  .fixes = allocation_churn::fixes,
                                  .ofRun = allocation_churn::propose};

} // namespace wg
