#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {

std::optional<KernelFinding> atomicContention(const KernelFacts& kernel)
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
    const bool delaysLoads =
        atomics.issued > 0.2 * others && kernel.nanoseconds(mix.globalWaitCycles) >= 2 * queueingNs;
    const bool blocksQueue = !inShared && (delaysLoads || atomics.caused >= smallestShare);
    const double queued = kernel.queuedForMemory();
    const double blamed = blocksQueue ? std::max(atomics.caused, queued) : atomics.caused;
    if (blamed < smallestShare || atomics.issued <= 0)
        return std::nullopt;

    Finding finding{
        .rule = "atomic-contention",
        .title = fmt::format("{} queues for atomic updates", kernel.name),
        .evidence = fmt::format("Atomics on {} memory are {} of its instructions, and hold warps up in {} of its "
                                "samples. Updates of one address are done one at a time.",
                                inShared ? "shared" : "global", formatPercent(atomics.issued), formatPercent(blamed)),
        .fix = kernel.fix(inShared ? "Add up within the warp first (__shfl_xor_sync, __reduce_add_sync), or give each "
                                     "warp its own copy of the counters."
                                   : "Add up within the warp or block first, with shuffles or a copy of the counters "
                                     "in shared memory, and make one global atomic a block.",
                          "Many indices of this scatter or index_add meet. Sort them and use torch.segment_reduce, or "
                          "add up the repeated ones first.",
                          "Spread the updates over more destinations, or sort and reduce them first."),
        .bars = {shareBar("Held up by atomics", blamed, true), shareBar("Share of instructions", atomics.issued)}};
    kernel.placeAt(finding, operation);
    const Load& load = kernel.load;
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({load.compute(), load.dram, attainable * (1 - blamed)})};
}

} // namespace wg
