#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace block_size {

enum Cure : std::uint8_t { Larger, Smaller };

constexpr auto fixes = std::to_array<Fix>({
    {Smaller, Cuda,
     "Use blocks of about {0} threads, so that each warp has data and more blocks fit on an SM. Take the exact number "
     "from the size of the data, so that no element is left out.",
     "norm<<<rows, 1024>>>(x, width);", "norm<<<rows, min(1024, (width + 31) / 32 * 32)>>>(x, width);"},
    {Larger, Cuda, "Use blocks of 128 or 256 threads, and always a multiple of 32.", "work<<<n / 16, 16>>>(x);",
     "work<<<n / 256, 256>>>(x);"},
    {Larger, Triton, "Raise `num_warps` to 4, and the block with it.", "kernel[grid](x, BLOCK=32, num_warps=1)",
     "kernel[grid](x, BLOCK=1024, num_warps=4)"},
});

KernelFinding smallerBlocks(const KernelFacts& kernel, double working, const std::string& evidence)
{
    const double threads = kernel.kernel.threadsPerBlock();
    Finding finding{.title = fmt::format("{} has data for only {} of its warps", kernel.name, formatPercent(working)),
                    .evidence = fmt::format("The other warps of its blocks of {} threads {}.", threads, evidence),
                    .isMeasured = kernel.pattern().isCounted,
                    .bars = {shareBar("Warps without data", 1 - working, true), shareBar("Warps with data", working)}};
    kernel.placeAt(finding, Operation::GlobalLoad);
    return {std::move(finding),
            {Smaller, {fmt::format("{}", 32 * std::ceil(working * threads / 32))}},
            kernel.leftWith({attainable * std::max(working, kernel.startingShare()), kernel.load.dram})};
}

/// The slots of warps that exit stay empty until another whole block fits. That costs only where latency shows.
std::optional<KernelFinding> ofExitingWarps(const KernelFacts& kernel)
{
    const std::optional<EarlyExit> exit = kernel.exitOfMostWarps();
    if (!exit || exit->dependsOnBlock || exit->passing <= 0 || !kernel.hasLoad)
        return std::nullopt;
    KernelFinding found = smallerBlocks(kernel, exit->passing, "exit at once");
    found.left = std::max(found.left.value_or(1), kernel.leftWith({kernel.load.most()}));
    kernel.placeAtInstruction(found.finding, exit->instruction);
    return found;
}

/// Warps without data hold their slots while they wait at a barrier. Only counts show how many there are.
std::optional<KernelFinding> ofSpareWarps(const KernelFacts& kernel, const InstructionMix& mix)
{
    double working = 0;
    for (std::uint32_t i = 0; i < mix.shares.size(); ++i) {
        const Operation operation = operationOf(kernel.code->listing->sass(i));
        if (operation != Operation::Other && operation <= Operation::GlobalAtomic)
            working = std::max(working, mix.shares[i] / mix.shares[0]);
    }
    // Warps that only compute from shared memory have work too.
    const bool computes = mix[Operation::Shared].inLoops > 2 * mix[Operation::GlobalLoad].issued;
    if (!(working > 0 && working <= 0.5) || (computes && !mix.worksInRounds()) || kernel.stalled({"barrier"}) < 0.2)
        return std::nullopt;
    return smallerBlocks(kernel, working,
                         fmt::format("never read or write global memory. Warps wait at a barrier in {} of its samples",
                                     formatPercent(kernel.stalled({"barrier"}))));
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.occupancy)
        return std::nullopt;
    if (kernel.mix && kernel.occupancy->waves > 1 && !kernel.usesTensorCores()) {
        if (auto found = kernel.pattern().isCounted ? ofSpareWarps(kernel, *kernel.mix) : std::nullopt)
            return found;
        if (std::optional<KernelFinding> found = ofExitingWarps(kernel))
            return found;
    }
    const Occupancy& occupancy = *kernel.occupancy;
    const double lanes = kernel.laneShare();
    // An SM holds only so many blocks, so tiny ones leave warp slots empty. That costs only where latency
    // shows: more warps only lengthen a queue.
    const bool starves = occupancy.limiter == OccupancyLimiter::BlockSize && kernel.kernel.threadsPerBlock() <= 32 &&
                         occupancy.waves > 1 && !(kernel.mix && kernel.loadsQueue());
    if (lanes > 0.85 && !starves)
        return std::nullopt;

    const Load& load = kernel.load;
    const double l1Left =
        kernel.pattern().isScattered() ? load.l1 : lanes * load.l1; // Scattered lanes share no sectors.
    std::optional<double> left;
    if (starves && kernel.hasLoad)
        left = kernel.leftWith({lanes * load.compute(), l1Left, load.l2, load.dram});
    else if (starves && kernel.code && load.issue < 0.5)
        left = kernel.leftWith({lanes * occupancy.theoretical * attainable});
    else if (lanes < 1 || kernel.code)
        left = kernel.leftWith({lanes * attainable, load.dram});

    const double threads = kernel.kernel.threadsPerBlock();
    Finding finding{.title = fmt::format("{} runs in blocks of {}", kernel.name,
                                         formatCounted(static_cast<std::uint64_t>(threads), "thread")),
                    .evidence = lanes < 1
                                    ? fmt::format("Threads run in warps of 32, so {} of the lanes never have a thread.",
                                                  formatPercent(1 - lanes))
                                    : "Each block is a single warp.",
                    .bars = {shareBar("Lanes with a thread", lanes, lanes < 1),
                             shareBar("Warp slots that can be filled", occupancy.theoretical, starves)}};
    if (starves)
        finding.evidence += fmt::format(" An SM holds at most {} blocks, which fill {} of its warp slots.",
                                        occupancy.blocksPerSm, formatPercent(occupancy.theoretical));
    if (!left)
        finding.toConfirm = "PC samples (`--collect hotspots`) would show whether more warps would help.";
    return KernelFinding{.finding = std::move(finding), .left = left};
}

} // namespace block_size
} // namespace

const Rule rules::blockSize{.id = "block-size",
                            .symptoms = {&memoryLatency, &uncoalescedAccess, &narrowAccess},
                            .fixes = block_size::fixes,
                            .ofKernel = block_size::judge};

} // namespace wg
