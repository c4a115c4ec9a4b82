#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

constexpr double lowShare = 0.5;

/// With no sign of what the kernel waits for, only so low a figure is worth a mention.
constexpr double veryLowShare = 0.25;

std::string fixFor(const KernelFacts& kernel)
{
    const double blocksWanted = std::ceil(0.75 * kernel.device.maxThreadsPerSm / kernel.kernel.threadsPerBlock());
    if (kernel.occupancy->limiter == OccupancyLimiter::Registers)
        return fmt::format(
            "Use fewer registers: unroll less, keep fewer values alive, or add __launch_bounds__({}, {}) "
            "and check that nothing spills.",
            kernel.kernel.threadsPerBlock(), 2 * kernel.occupancy->blocksPerSm);
    return fmt::format(
        "Ask for no more shared memory than the kernel uses, use smaller tiles, or put more threads in "
        "each block. At {} a block, three quarters of the warp slots would be filled.",
        formatBytes(
            std::max(kernel.device.sharedBytesPerSm / blocksWanted - kernel.device.reservedSharedBytesPerBlock, 0.0)));
}

} // namespace

std::optional<KernelFinding> lowOccupancy(const KernelFacts& kernel)
{
    if (kernel.isLibrary || kernel.usesTensorCores() || !kernel.occupancy)
        return std::nullopt;
    const Occupancy& occupancy = *kernel.occupancy;
    const bool byRegisters = occupancy.limiter == OccupancyLimiter::Registers;
    const bool isMeasured = kernel.hasLoad || kernel.code;
    // More room helps only if there are blocks waiting for it.
    if ((!byRegisters && occupancy.limiter != OccupancyLimiter::SharedMemory) || occupancy.waves <= 1 ||
        occupancy.theoretical >= lowShare || (!isMeasured && occupancy.theoretical > veryLowShare))
        return std::nullopt;

    const ShapeRecord& shape = kernel.kernel.shape;
    const std::string need =
        byRegisters ? fmt::format("Each thread has {} registers", shape.registers)
                    : fmt::format("Each block has {} of shared memory",
                                  formatBytes(static_cast<double>(shape.staticSharedBytes) + shape.dynamicSharedBytes));
    KernelFinding result{
        .finding = {.rule = "low-occupancy",
                    .title = fmt::format("{} fills {} of the warp slots, for lack of {}", kernel.name,
                                         formatPercent(occupancy.theoretical), limiterName(occupancy.limiter)),
                    .evidence = fmt::format("{}, so an SM holds only {}.", need,
                                            formatCounted(static_cast<std::uint64_t>(occupancy.blocksPerSm), "block")),
                    .fix = fixFor(kernel),
                    .bars = {shareBar("Warp slots filled", occupancy.theoretical, true)}}};
    if (!isMeasured) {
        result.finding.toConfirm = "PC samples (`--collect hotspots`) would show whether more warps would help.";
        return result;
    }
    // By Little's law, throughput rises with the warps in flight until some part is saturated.
    const double reachable = std::min(kernel.hasLoad ? 1.0 : lowShare,
                                      occupancy.theoretical * std::min(occupancy.waves, byRegisters ? 2.0 : 32.0));
    result.left = kernel.leftWith({attainable * occupancy.theoretical / reachable, kernel.load.most()});
    result.finding.evidence +=
        fmt::format(" That is too few warps to hide latency: the schedulers issue in {} of their cycles.",
                    formatPercent(kernel.load.issue));
    result.finding.bars.push_back(shareBar("Busiest part of the GPU", kernel.load.most()));
    return result;
}

} // namespace wg
