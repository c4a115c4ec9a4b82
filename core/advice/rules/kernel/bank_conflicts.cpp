#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace bank_conflicts {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Let the threads of a warp use different banks: pad each row of the shared array by one element, swizzle the "
     "index, or put `threadIdx.x` on the innermost index.",
     "__shared__ float tile[32][32];", "__shared__ float tile[32][33];"},
    {0, Triton,
     "The compiler changes a block's layout through shared memory: avoid `tl.trans` and reshapes, or try another block "
     "shape or `num_warps`.",
     "b = tl.trans(tl.load(p + n[:, None] * K + k))", "b = tl.load(p + n * K + k[:, None])"},
});

constexpr double smallestConflictShare = 0.1;
constexpr double busyShare = 0.5;
constexpr const char* toConfirm = "`--metrics memory` counts the conflicts.";

Finding describe(const KernelFacts& kernel)
{
    Finding finding{.title = fmt::format("{} has bank conflicts in shared memory", kernel.name)};
    // A conflict holds up the accesses behind it, which then get the blame.
    if (const AccessPattern pattern = kernel.pattern();
        pattern.repeatedPasses > smallestConflictShare * pattern.neededPasses)
        kernel.placeAtInstruction(finding, pattern.worstConflict);
    else
        kernel.placeAt(finding, Operation::Shared);
    return finding;
}

/// `passes` are those of an SM in a cycle, of which it can do one, and `share` of them are repeats.
std::optional<KernelFinding> byPasses(const KernelFacts& kernel, double passes, double share)
{
    if (!(share >= smallestConflictShare) || passes < busyShare * kernel.occupancy.value_or(Occupancy{}).smShare)
        return std::nullopt;
    Finding finding = describe(kernel);
    finding.evidence = fmt::format("{} of its passes through shared memory are repeats, because several threads "
                                   "of a warp meet in one bank. Shared memory is busy {} of the time.",
                                   formatPercent(share), formatPercent(std::min(passes, 1.0)));
    finding.bars = {shareBar("Repeated passes", share, true), shareBar("Needed passes", 1 - share)};
    if (kernel.pattern().isCounted)
        finding.evidence += kernel.wasteAt(kernel.pattern().worstConflict);
    const Load& load = kernel.load;
    // Warps gain no more than they now wait for shared memory, or for other warps that do. A tree's barriers stay.
    const double behindOthers = kernel.mix && !kernel.mix->worksInRounds() ? kernel.stalled({"barrier"}) : 0;
    const double waiting = kernel.code ? kernel.stalled({"short_scoreboard", "mio_throttle"}) + behindOthers : 1;
    const double l1Left = std::max(load.l1, passes) - passes * share;
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({load.compute(), l1Left, load.l2, load.dram,
                                                  attainable * (1 - std::min(share, waiting))})};
}

std::optional<KernelFinding> byCode(const KernelFacts& kernel)
{
    const AccessPattern pattern = kernel.pattern();
    const double each = pattern.neededPasses + pattern.repeatedPasses;
    const double passes = kernel.sharedLoad();
    // More passes than there are cycles show that not all threads take part, as the code's reading assumes.
    std::optional<KernelFinding> found =
        passes <= 1.25 ? byPasses(kernel, passes, pattern.repeatedPasses / each) : std::nullopt;
    if (found)
        found->finding.toConfirm = toConfirm;
    return found;
}

/// Without conflicts, shared memory backs up only when it is asked for all the bytes that it can give, or stands
/// behind atomics or scattered global accesses.
std::optional<KernelFinding> byWaits(const KernelFacts& kernel)
{
    const InstructionMix& mix = *kernel.mix;
    const InstructionMix::Part& shared = mix[Operation::Shared];
    const Load& load = kernel.load;
    // Four schedulers of 32 lanes ask, and it gives 128 bytes a cycle.
    const double asked = load.issue * shared.bytes;
    const bool standsBehind = mix[Operation::SharedAtomic].caused > shared.caused / 2 ||
                              (kernel.pattern().isScattered() && kernel.loadsQueue());
    if (shared.caused < 0.2 || mix.sharedWaitCycles < conflictCycles || asked > busyShare || standsBehind)
        return std::nullopt;
    Finding finding = describe(kernel);
    finding.evidence = fmt::format("Shared memory causes {} of its samples, at {:.0f} cycles an access, though it is "
                                   "asked for only {} of the bytes that it can give.",
                                   formatPercent(shared.caused), mix.sharedWaitCycles, formatPercent(asked));
    finding.bars = {shareBar("Waiting for shared memory", shared.caused, true),
                    shareBar("Its bandwidth put to use", asked)};
    finding.toConfirm = toConfirm;
    // Samples do not show how busy the tensor cores are, so only the waits are sure to go.
    const double unseen = kernel.usesTensorCores() ? attainable * (1 - shared.caused) : 0;
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({load.compute(), asked, load.dram, unseen})};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.hasLoad)
        return kernel.mix && kernel.usesTensorCores() && !kernel.isLibrary ? byWaits(kernel) : std::nullopt;
    const auto wavefronts = kernel.counter("shared_wavefronts");
    if (const auto conflicts = kernel.counter("shared_bank_conflicts"); conflicts && wavefronts) {
        const AccessPattern pattern = kernel.pattern();
        const double share = pattern.isCounted
                                 ? pattern.repeatedPasses / (pattern.neededPasses + pattern.repeatedPasses)
                                 : std::min(*conflicts / *wavefronts, 1.0);
        std::optional<KernelFinding> found = byPasses(kernel, kernel.sharedLoad(), share);
        if (found)
            found->finding.isMeasured = true;
        return found;
    }
    if (!kernel.mix || kernel.usesTensorCores())
        return std::nullopt;
    const std::optional<KernelFinding> found = byWaits(kernel);
    return found ? found : byCode(kernel);
}

} // namespace bank_conflicts
} // namespace

const Rule rules::bankConflicts{
    .id = "bank-conflicts",
    .symptoms = {&memoryLatency, &barrierStall, &poorLocality, &lowOccupancy, &narrowAccess},
    .fixes = bank_conflicts::fixes,
    .ofKernel = bank_conflicts::judge};

} // namespace wg
