#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

/// Each round costs its loop, its accesses to shared memory and its barrier, of which the wait is only a part.
KernelFinding inRounds(const KernelFacts& kernel)
{
    // Shuffles need two instructions a round, and one barrier in all.
    constexpr double shuffleCost = 1.0 / 3;
    const InstructionMix& mix = *kernel.mix;
    const double forMemory = mix[Operation::GlobalLoad].caused + mix[Operation::GlobalStore].caused;
    Finding finding{
        .rule = "barrier-stall",
        .title = fmt::format("{} passes values through shared memory in many short rounds", kernel.name),
        .evidence = fmt::format("It reaches a __syncthreads() every {:.0f} instructions, and waits there in {} of its "
                                "samples. Reading and writing its data causes only {}.",
                                1 / mix[Operation::Barrier].issued, formatPercent(kernel.stalled({"barrier"})),
                                formatPercent(forMemory)),
        .fix = "Combine values within each warp with shuffles (__shfl_down_sync, __shfl_up_sync), and only one value "
               "a warp through shared memory, or use cub::BlockReduce or cub::BlockScan. Let each thread combine "
               "several values in registers first.",
        .bars = {shareBar("Rounds and barriers", 1 - forMemory, true), shareBar("Global memory", forMemory)}};
    kernel.placeAt(finding, Operation::Barrier);
    return {.finding = std::move(finding),
            .left = kernel.leftOfStalls(kernel.load.dram, (1 - forMemory) * (1 - shuffleCost))};
}

} // namespace

std::optional<KernelFinding> barrierStall(const KernelFacts& kernel)
{
    constexpr double smallestStallShare = 0.3;
    if (kernel.isLibrary || kernel.usesTensorCores())
        return std::nullopt;
    if (kernel.mix && kernel.mix->worksInRounds())
        return inRounds(kernel);
    const double stalled = kernel.stalled({"barrier"});
    if (stalled < smallestStallShare)
        return std::nullopt;

    const double unhidden = kernel.unhidden({"barrier"});
    Finding finding{
        .rule = "barrier-stall",
        .title = fmt::format("{} waits at __syncthreads() for its slowest warps", kernel.name),
        .evidence = fmt::format("Warps wait at a barrier in {} of its samples, and in {} no other warp can issue.",
                                formatPercent(stalled), formatPercent(unhidden)),
        .fix = "Spread the work before the barrier evenly over the block's warps, replace the last rounds of a "
               "reduction with warp shuffles, or use smaller blocks, so that others run while one waits.",
        .bars = {shareBar("Waiting at a barrier", stalled, true),
                 shareBar("Busiest part of the GPU", kernel.load.most())}};
    if (kernel.mix)
        kernel.placeAt(finding, Operation::Barrier);
    else
        kernel.placeAtStall(finding, "barrier");
    return KernelFinding{.finding = std::move(finding), .left = kernel.leftOfStalls(kernel.load.most(), stalled)};
}

} // namespace wg
