#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace barrier_stall {

enum Cure : std::uint8_t { EvenOut, Shuffle };

constexpr auto fixes = std::to_array<Fix>({
    {EvenOut, Cuda,
     "Spread the work before the barrier evenly over the block's warps, replace the last rounds of a reduction with "
     "warp shuffles, or use smaller blocks, so that others run while one waits.",
     "if (threadIdx.x == 0)\n    for (int i = 0; i < n; ++i) fill(i);\n__syncthreads();",
     "for (int i = threadIdx.x; i < n; i += blockDim.x)\n    fill(i);\n__syncthreads();"},
    {Shuffle, Cuda,
     "Combine values within each warp with shuffles, and only one value a warp through shared memory, or use "
     "`cub::BlockReduce` or `cub::BlockScan`. Let each thread combine several values in registers first.",
     "for (int d = n / 2; d > 0; d /= 2) {\n    if (t < d) s[t] += s[t + d];\n    __syncthreads();\n}",
     "for (int d = 16; d > 0; d /= 2)\n    v += __shfl_down_sync(~0U, v, d);"},
    {EvenOut, Triton,
     "A reduction across warps needs barriers: lower `num_warps`, or add up element by element in the loop and call "
     "`tl.sum` once after it.",
     "for i in range(n):\n    total += tl.sum(load(i))",
     "for i in range(n):\n    sums += load(i)\ntotal = tl.sum(sums)"},
});

/// Each round costs its loop, its accesses to shared memory and its barrier, of which the wait is only a part.
KernelFinding inRounds(const KernelFacts& kernel)
{
    // Shuffles need two instructions a round, and one barrier in all.
    constexpr double shuffleCost = 1.0 / 3;
    const InstructionMix& mix = *kernel.mix;
    const double forMemory = mix[Operation::GlobalLoad].caused + mix[Operation::GlobalStore].caused;
    Finding finding{
        .title = fmt::format("{} passes values through shared memory in many short rounds", kernel.name),
        .evidence = fmt::format("It reaches a __syncthreads() every {:.0f} instructions, and waits there in {} of its "
                                "samples. Reading and writing its data causes only {}.",
                                1 / mix[Operation::Barrier].issued, formatPercent(kernel.stalled({"barrier"})),
                                formatPercent(forMemory)),
        .bars = {shareBar("Rounds and barriers", 1 - forMemory, true), shareBar("Global memory", forMemory)}};
    kernel.placeAt(finding, Operation::Barrier);
    return {.finding = std::move(finding),
            .fix = {kernel.language() == Triton ? EvenOut : Shuffle},
            .left = kernel.leftOfStalls(kernel.load.dram, (1 - forMemory) * (1 - shuffleCost))};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    constexpr double smallestStallShare = 0.3;
    if (kernel.usesTensorCores())
        return std::nullopt;
    // Rounds that divide are long for that reason, which `slow-math` reports.
    if (kernel.mix && kernel.mix->worksInRounds())
        return kernel.mix->dividesMuch() ? std::nullopt : std::optional(inRounds(kernel));
    const double stalled = kernel.stalled({"barrier"});
    // While the other warps keep the schedulers busy, waiting costs little.
    if (stalled < smallestStallShare || classify(kernel.load.compute(), 0) != KernelClass::LatencyBound)
        return std::nullopt;

    const double unhidden = kernel.unhidden({"barrier"});
    Finding finding{.title = fmt::format("{} waits at __syncthreads() for its slowest warps", kernel.name),
                    .evidence =
                        fmt::format("Warps wait at a barrier in {} of its samples, and in {} no other warp can issue.",
                                    formatPercent(stalled), formatPercent(unhidden)),
                    .bars = {shareBar("Waiting at a barrier", stalled, true),
                             shareBar("Busiest part of the GPU", kernel.load.most())}};
    if (kernel.mix)
        kernel.placeAt(finding, Operation::Barrier);
    else
        kernel.placeAtStall(finding, "barrier");
    return KernelFinding{.finding = std::move(finding), .left = kernel.leftOfStalls(kernel.load.most(), stalled)};
}

} // namespace barrier_stall
} // namespace

const Rule rules::barrierStall{.id = "barrier-stall", .fixes = barrier_stall::fixes, .ofKernel = barrier_stall::judge};

} // namespace wg
