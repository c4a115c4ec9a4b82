#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>
#include <numeric>

namespace wg {
namespace {
namespace load_imbalance {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Give each block about the same amount of work: split the largest items over several blocks, or let blocks take "
     "small pieces from a common counter.",
     "row = blockIdx.x; // of any length", "piece = pieces[blockIdx.x]; // of at most 4,096 values"},
    {0, Triton, "Give each program about the same amount of work: split the largest items over several programs.",
     "row = tl.program_id(0)", "row, begin = tl.load(rows + tl.program_id(0)), tl.load(begins + tl.program_id(0))"},
});

/// An even grid leaves SMs empty for at most half of the time, when its second wave has one block. Up to 60% of the
/// samples can go missing, which looks like empty SMs.
constexpr double smallestCountedShare = 0.55;
constexpr double smallestSampledShare = 0.7;

/// With the loops inside it, so this is an outermost one.
ControlFlow::Loop busiestLoop(const KernelFacts& kernel)
{
    const std::vector<double>& shares = kernel.mix->shares;
    return std::ranges::max(kernel.code->listing->code->flow.loops(), {}, [&](const ControlFlow::Loop& loop) {
        return std::reduce(shares.begin() + loop.head, shares.begin() + loop.last + 1);
    });
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    const bool isCounted = kernel.counter("sm_efficiency").has_value();
    const double empty = kernel.emptyShare - fixedKernelNs / kernel.row.meanNs();
    if (!kernel.mix || empty < (isCounted ? smallestCountedShare : smallestSampledShare) ||
        kernel.mayOutlastItsWarps() || kernel.code->listing->code->flow.loops().empty())
        return std::nullopt;

    Finding finding{
        .title = fmt::format("{} waits for a few long blocks", kernel.name),
        .evidence = fmt::format("On average, an SM has run out of work for {} of the kernel's time. Most of its {} "
                                "blocks end early, and the others loop for much longer.",
                                formatPercent(kernel.emptyShare),
                                formatCount(static_cast<std::uint64_t>(kernel.kernel.blocks()))),
        .isMeasured = isCounted,
        .bars = {shareBar("SM without work", kernel.emptyShare, true), shareBar("SM at work", 1 - kernel.emptyShare)}};
    kernel.placeAtInstruction(finding, busiestLoop(kernel).last);
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({attainable * (1 - kernel.emptyShare), kernel.load.dram}),
                         .needsIdleSms = true};
}

} // namespace load_imbalance
} // namespace

const Rule rules::loadImbalance{.id = "load-imbalance",
                                .symptoms = {&memoryLatency, &barrierStall, &lowOccupancy, &narrowAccess, &tailWave},
                                .fixes = load_imbalance::fixes,
                                .gain = KernelGain::Rough,
                                .ofKernel = load_imbalance::judge};

} // namespace wg
