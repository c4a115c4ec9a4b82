#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {

std::optional<KernelFinding> bankConflicts(const KernelFacts& kernel)
{
    constexpr double smallestConflictShare = 0.1;
    constexpr double busyShare = 0.5;
    if (kernel.isLibrary || !kernel.hasLoad)
        return std::nullopt;

    const Load& load = kernel.load;
    Finding finding{.rule = "bank-conflicts",
                    .title = fmt::format("{} has bank conflicts in shared memory", kernel.name),
                    .fix = "Let the threads of a warp use different banks: pad each row of the shared array by one "
                           "element (tile[32][33]), swizzle the index, or put threadIdx.x on the innermost index."};
    kernel.placeAt(finding, Operation::Shared);
    const auto wavefronts = kernel.counter("shared_wavefronts");
    if (const auto conflicts = kernel.counter("shared_bank_conflicts"); conflicts && wavefronts) {
        const double share = std::min(*conflicts / *wavefronts, 1.0);
        // Shared memory does one pass a cycle.
        const double passes =
            *wavefronts / (kernel.row.meanNs() * kernel.device.smClockKhz / 1e6 * kernel.device.smCount);
        if (!(share >= smallestConflictShare) || passes < busyShare * kernel.occupancy.value_or(Occupancy{}).smShare)
            return std::nullopt;
        finding.evidence = fmt::format("{} of its passes through shared memory are repeats, because several threads "
                                       "of a warp met in one bank. Shared memory is busy {} of the time.",
                                       formatPercent(share), formatPercent(std::min(passes, 1.0)));
        finding.bars = {shareBar("Repeated passes", share, true), shareBar("Needed passes", 1 - share)};
        const double l1Left = std::max(load.l1, passes) - passes * share;
        return KernelFinding{
            .finding = std::move(finding),
            .left = kernel.leftWith({load.compute(), l1Left, load.l2, load.dram, attainable * (1 - share)})};
    }

    // Without conflicts, shared memory backs up only when it is asked for all the bytes that it can give.

    if (!kernel.mix || kernel.usesTensorCores())
        return std::nullopt;
    const InstructionMix& mix = *kernel.mix;
    // Four schedulers of 32 lanes ask, and it gives 128 bytes a cycle.
    const double asked = load.issue * mix[Operation::Shared].bytes;
    if (mix[Operation::Shared].caused < 0.2 || mix.sharedWaitCycles < conflictCycles || asked > busyShare)
        return std::nullopt;
    finding.evidence =
        fmt::format("Shared memory causes {} of its samples, at {:.0f} cycles an access, though it is "
                    "asked for only {} of the bytes that it can give.",
                    formatPercent(mix[Operation::Shared].caused), mix.sharedWaitCycles, formatPercent(asked));
    finding.bars = {shareBar("Waiting for shared memory", mix[Operation::Shared].caused, true),
                    shareBar("Its bandwidth put to use", asked)};
    finding.toConfirm = "`--metrics memory` counts the conflicts.";
    return KernelFinding{.finding = std::move(finding), .left = kernel.leftWith({load.compute(), asked, load.dram})};
}

} // namespace wg
