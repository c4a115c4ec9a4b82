#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {

std::optional<KernelFinding> barrierStall(const KernelFacts& kernel)
{
    constexpr double smallestStallShare = 0.3;
    const double stalled = kernel.stalled({"barrier"});
    if (kernel.isLibrary || kernel.usesTensorCores() || stalled < smallestStallShare)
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
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({kernel.load.most(), attainable * (1 - stalled)})};
}

} // namespace wg
