#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace atomic_contention {

enum Cure : std::uint8_t { Global, Shared, FewerBlocks, BuiltIn, WarpFirst };

constexpr double smallestShare = 0.3;

constexpr auto fixes = std::to_array<Fix>({
    {Global, Cuda,
     "Add up within the warp or block first, with shuffles or a copy of the counters in shared memory, and make one "
     "global atomic a block.",
     "atomicAdd(&total, v);", "v = BlockReduce(storage).Sum(v);\nif (threadIdx.x == 0)\n    atomicAdd(&total, v);"},
    {Shared, Cuda,
     "Add up within the warp first (`__shfl_xor_sync`, `__reduce_add_sync`), or give each warp its own copy of the "
     "counters.",
     "atomicAdd(&bins[b], 1);", "atomicAdd(&bins[threadIdx.x / 32][b], 1);"},
    {BuiltIn, Cuda,
     "Call a built-in atomic such as `atomicAdd` or `atomicMax`, which never retries. If there is none for this "
     "operation, combine the values within the block first, and let one thread do the update.",
     "do {\n    old = seen;\n    seen = atomicCAS(p, old, old + v);\n} while (seen != old);", "atomicAdd(p, v);"},
    {WarpFirst, Cuda,
     "In shared memory, only 32-bit integer atomics are sure to need no retries. Combine the values within the warp "
     "first (`__shfl_xor_sync`, `cub::BlockReduce`), or give each warp its own copy.",
     "atomicAdd(&sum, v);", "v = WarpReduce(storage).Sum(v);\nif (threadIdx.x % 32 == 0)\n    atomicAdd(&sum, v);"},
    {FewerBlocks, Cuda,
     "Launch only a few blocks for each SM, and let each thread add up many values in a loop before the block reduces "
     "them.",
     "v = x[i];", "for (; i < n; i += gridDim.x * blockDim.x)\n    v += x[i];"},
    {FewerBlocks, Triton, "Launch fewer programs, and let each add up several blocks before its atomic update.",
     "kernel[(n // 256,)](x, BLOCK=256)", "kernel[(n // 8192,)](x, BLOCK=8192)"},
    {Global, Triton, "Reduce the block first, and make one atomic update a program.", "tl.atomic_add(total + 0 * i, x)",
     "tl.atomic_add(total, tl.sum(x))"},
    {Global, PyTorch,
     "Many indices of this scatter meet. Sort them and use `torch.segment_reduce`, or add up the repeated ones first.",
     "out.index_add_(0, index, x)", "out = torch.segment_reduce(x[order], \"sum\", lengths=counts)"},
    {Global, LibraryCall, "Spread the updates over more destinations, or sort and reduce them first.",
     "scatterAdd(keys, values, out);", "thrust::sort_by_key(...);\nthrust::reduce_by_key(...);"},
});

/// One atomic for each block is too few to show in the samples, but enough blocks keep one address busy all the time.
std::optional<KernelFinding> ofManyBlocks(const KernelFacts& kernel)
{
    constexpr double updateNs = 1.9; // Of one address in L2, on an H100.
    const std::optional<std::uint32_t> atomic = kernel.pattern().commonAtomic;
    const double busy = kernel.kernel.blocks() * updateNs / kernel.row.meanNs();
    // More updates than there is time for show that not all blocks make one. A real queue holds up the loads too.
    if (!atomic || busy < 0.8 || busy > 1.25 || !kernel.hasLoad || !kernel.loadsQueue())
        return std::nullopt;
    Finding finding{
        .title = fmt::format("{} queues for one atomic update in each block", kernel.name),
        .evidence = fmt::format("All of its {} blocks update the same address. At about {} each, that takes {} of its "
                                "time.",
                                formatCount(static_cast<std::uint64_t>(kernel.kernel.blocks())),
                                formatDuration(updateNs), formatPercent(std::min(busy, 1.0))),
        .bars = {shareBar("That address is busy", std::min(busy, 1.0), true),
                 shareBar("Memory bandwidth in use", kernel.load.dram)}};
    kernel.placeAtInstruction(finding, *atomic);
    return KernelFinding{std::move(finding), {FewerBlocks}, kernel.leftWith({kernel.load.issue / 2, kernel.load.dram})};
}

/// Of the threads that race for one address, only one succeeds in each round.
std::optional<KernelFinding> ofRetries(const KernelFacts& kernel)
{
    const RetryLoop retries = kernel.retries();
    if (retries.caused < smallestShare || kernel.language() != Cuda)
        return std::nullopt;
    Finding finding{.title = fmt::format("{} keeps retrying an atomic update", kernel.name),
                    .evidence = fmt::format("The update of {} memory is a compare-and-swap loop. A warp goes round it "
                                            "about {} times for each update, which causes {} of its samples.",
                                            retries.isInShared ? "shared" : "global",
                                            formatCount(static_cast<std::uint64_t>(retries.tries)),
                                            formatPercent(retries.caused)),
                    .isMeasured = kernel.pattern().isCounted,
                    .bars = {shareBar("Retrying", retries.caused, true), shareBar("Other work", 1 - retries.caused)}};
    kernel.placeAtInstruction(finding, retries.atomic);
    return KernelFinding{
        std::move(finding),
        {retries.isInShared ? WarpFirst : BuiltIn},
        kernel.leftWith({attainable * (1 - retries.caused * (1 - 1 / retries.tries)), kernel.load.dram})};
}

/// Warps do not wait for atomics whose results are unused. They end, and the kernel lasts until L2 has done the rest.
std::optional<KernelFinding> afterWarpsEnd(const KernelFacts& kernel)
{
    constexpr double smallestEmptyShare = 0.8;
    const InstructionMix& mix = *kernel.mix;
    if (kernel.emptyShare < smallestEmptyShare || !kernel.mayOutlastItsWarps() ||
        mix[Operation::GlobalAtomic].issued <= mix[Operation::GlobalLoad].issued / 5)
        return std::nullopt;
    Finding finding{
        .title = fmt::format("{} queues for atomic updates", kernel.name),
        .evidence = fmt::format("For {} of its time the SMs have no warp left, while its atomics are "
                                "still being done. Updates of one address are done one at a time.",
                                formatPercent(kernel.emptyShare)),
        .bars = {shareBar("No warp left", kernel.emptyShare, true), shareBar("Warps running", 1 - kernel.emptyShare)}};
    kernel.placeAt(finding, Operation::GlobalAtomic);
    return KernelFinding{
        std::move(finding), {Global}, kernel.leftWith({attainable * (1 - kernel.emptyShare), kernel.load.dram})};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.mix || kernel.usesTensorCores())
        return std::nullopt;
    if (std::optional<KernelFinding> found = ofManyBlocks(kernel))
        return found;
    if (std::optional<KernelFinding> found = ofRetries(kernel))
        return found;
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
        return afterWarpsEnd(kernel);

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
