#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace atomic_contention {

enum Cure : std::uint8_t { Global, Shared };

constexpr auto fixes = std::to_array<Fix>({
    {Global, Cuda,
     "Add up within the warp or block first, with shuffles or a copy of the counters in shared memory, and make one "
     "global atomic a block.",
     "atomicAdd(&total, v);", "v = BlockReduce(storage).Sum(v);\nif (threadIdx.x == 0)\n    atomicAdd(&total, v);"},
    {Shared, Cuda,
     "Add up within the warp first (`__shfl_xor_sync`, `__reduce_add_sync`), or give each warp its own copy of the "
     "counters.",
     "atomicAdd(&bins[b], 1);", "atomicAdd(&bins[threadIdx.x / 32][b], 1);"},
    {Global, Triton, "Reduce the block first, and make one atomic update a program.", "tl.atomic_add(total + 0 * i, x)",
     "tl.atomic_add(total, tl.sum(x))"},
    {Global, PyTorch,
     "Many indices of this scatter meet. Sort them and use `torch.segment_reduce`, or add up the repeated ones first.",
     "out.index_add_(0, index, x)", "out = torch.segment_reduce(x[order], \"sum\", lengths=counts)"},
    {Global, LibraryCall, "Spread the updates over more destinations, or sort and reduce them first.",
     "scatterAdd(keys, values, out);", "thrust::sort_by_key(...);\nthrust::reduce_by_key(...);"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    constexpr double smallestShare = 0.3;
    if (!kernel.mix || kernel.usesTensorCores())
        return std::nullopt;
    const InstructionMix& mix = *kernel.mix;
    const bool inShared =
        mix[Operation::SharedAtomic].caused > std::max(mix[Operation::GlobalAtomic].caused, smallestShare);
    const Operation operation = inShared ? Operation::SharedAtomic : Operation::GlobalAtomic;
    const InstructionMix::Part& atomics = mix[operation];

    // Nothing waits for an atomic whose result is unused, but all that stands behind it in the queues does.
    const double others = mix[Operation::GlobalLoad].issued + mix[Operation::GlobalStore].issued;
    const double waitNs = kernel.nanoseconds(mix.globalWaitCycles);
    const bool delaysLoads =
        atomics.issued > 0.2 * others && waitNs >= (atomics.issued >= others ? 1.5 * idleDramNs : 2 * queueingNs);
    const bool blocksQueue = !inShared && (delaysLoads || atomics.caused >= smallestShare);
    const double queued = kernel.queuedForMemory();
    const double blamed = blocksQueue ? std::max(atomics.caused, queued) : atomics.caused;
    if (blamed < smallestShare || atomics.issued <= 0)
        return std::nullopt;

    Finding finding{
        .title = fmt::format("{} queues for atomic updates", kernel.name),
        .evidence = fmt::format("Atomics on {} memory are {} of its instructions, and hold warps up in {} of its "
                                "samples. Updates of one address are done one at a time.",
                                inShared ? "shared" : "global", formatPercent(atomics.issued), formatPercent(blamed)),
        .bars = {shareBar("Held up by atomics", blamed, true), shareBar("Share of instructions", atomics.issued)}};
    kernel.placeAt(finding, operation);
    const Load& load = kernel.load;
    // Loads that stood behind them still take the memory's latency.
    const double latency = atomics.caused < smallestShare ? std::min(idleDramNs / waitNs, 1.0) : 0;
    return KernelFinding{.finding = std::move(finding),
                         .fix = {inShared ? Shared : Global},
                         .left =
                             kernel.leftWith({load.compute(), load.dram, attainable * (1 - blamed * (1 - latency))})};
}

} // namespace atomic_contention
} // namespace

const Rule rules::atomicContention{
    .id = "atomic-contention",
    .symptoms = {&memoryLatency, &barrierStall, &uncoalescedAccess, &lowOccupancy, &divergence, &narrowAccess},
    .fixes = atomic_contention::fixes,
    .gain = KernelGain::Rough,
    .ofKernel = atomic_contention::judge};

} // namespace wg
