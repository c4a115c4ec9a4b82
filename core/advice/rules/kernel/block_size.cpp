#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace block_size {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda, "Use blocks of 128 or 256 threads, and always a multiple of 32.", "work<<<n / 16, 16>>>(x);",
     "work<<<n / 256, 256>>>(x);"},
    {0, Triton, "Raise `num_warps` to 4, and the block with it.", "kernel[grid](x, BLOCK=32, num_warps=1)",
     "kernel[grid](x, BLOCK=1024, num_warps=4)"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.occupancy)
        return std::nullopt;
    const Occupancy& occupancy = *kernel.occupancy;
    const double lanes = kernel.laneShare();
    // An SM holds only so many blocks, so tiny ones leave warp slots empty. That costs only where latency
    // shows: more warps only lengthen a queue.
    const bool starves = occupancy.limiter == OccupancyLimiter::BlockSize && kernel.kernel.threadsPerBlock() <= 32 &&
                         occupancy.waves > 1 && !(kernel.mix && kernel.loadsQueue());
    if (lanes > 0.85 && !starves)
        return std::nullopt;

    const Load& load = kernel.load;
    std::optional<double> left;
    if (starves && kernel.hasLoad)
        left = kernel.leftWith({lanes * load.compute(), lanes * load.l1, load.dram});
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
