#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace divergence {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Let the threads of a warp take the same path: sort or group the items by the branch that they take, give the "
     "work to consecutive threads and not to every n-th, or branch on the warp's number.",
     "if (threadIdx.x % 2 == 0)", "if (threadIdx.x / 32 % 2 == 0)"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    constexpr double poorEfficiency = 0.75;
    const InstructionMix* mix = kernel.mix;
    // A tree idles half its threads in every round, however they are grouped.
    if (kernel.usesTensorCores() || (mix && mix->worksInRounds()))
        return std::nullopt;
    // Lanes that are only predicated off do not count: a warp issues those instructions even if all of its lanes are.
    const auto counted = kernel.counter("warp_execution_efficiency");
    const double bothSides = mix ? mix->bothSides : 0;
    // Lanes that the block's size leaves empty are the fault of that size.
    const double efficiency = counted ? std::min(*counted / kernel.laneShare(), 1.0) : 1 - bothSides;
    if (efficiency >= poorEfficiency)
        return std::nullopt;

    Finding finding{.title = fmt::format("{} leaves {} of its lanes idle", kernel.name, formatPercent(1 - efficiency)),
                    .evidence =
                        "The threads of a warp take different paths, which then run one after the other. " +
                        (counted ? fmt::format("On average {} of 32 threads take part in an instruction.",
                                               formatNumber(32 * *counted))
                                 : "The two sides of a branch are entered more often than the branch is reached."),
                    .isMeasured = counted.has_value(),
                    .bars = {shareBar("Idle lanes", 1 - efficiency, true), shareBar("Working lanes", efficiency)},
                    .toConfirm = counted ? "" : "`--metrics control_flow` counts the idle lanes."};
    if (mix && 2 * bothSides >= 1 - efficiency)
        kernel.placeAtInstruction(finding, mix->worstBranch);
    else if (mix)
        kernel.placeAt(finding, (*mix)[Operation::Fp32].caused > (*mix)[Operation::Other].caused ? Operation::Fp32
                                                                                                 : Operation::Other);
    // Fewer instructions shorten the time spent on them and their short latencies, but not the wait for memory.
    const double waiting = kernel.unhidden(memoryStalls);
    return KernelFinding{
        .finding = std::move(finding),
        .left = kernel.leftWith({attainable * (waiting + (1 - waiting) * efficiency),
                                 attainable * kernel.stalled(memoryStalls), kernel.load.dram, kernel.load.l2})};
}

} // namespace divergence
} // namespace

const Rule rules::divergence{.id = "divergence",
                             .symptoms = {&barrierStall},
                             .fixes = divergence::fixes,
                             .gain = KernelGain::Rough,
                             .ofKernel = divergence::judge};

} // namespace wg
