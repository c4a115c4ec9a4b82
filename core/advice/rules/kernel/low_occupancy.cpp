#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace low_occupancy {

enum Cure : std::uint8_t { FewerRegisters, LessShared, MoreThreads };

constexpr auto fixes = std::to_array<Fix>({
    {FewerRegisters, Cuda,
     "Use fewer registers: unroll less, keep fewer values alive, or add `__launch_bounds__({0}, {1})` and check that "
     "nothing spills.",
     "__global__ void work(...)", "__global__ void __launch_bounds__(threads, blocks) work(...)"},
    {LessShared, Cuda,
     "Ask for no more shared memory than the kernel uses, use smaller tiles, or put more threads in each block. At {0} "
     "a block, three quarters of the warp slots would be filled.",
     "work<<<g, b, 48 * 1024>>>(x);", "work<<<g, b, b * sizeof(float)>>>(x);"},
    {MoreThreads, Cuda,
     "Launch more threads, in larger blocks or in more of them: {0} fit on the GPU at once. Or unroll the loop, so "
     "that each thread issues several independent loads.",
     "work<<<blocks, 128>>>(x);", "work<<<blocks, 1024>>>(x);"},
    {FewerRegisters, Triton, "Use a smaller block, or more `num_warps` for the same block.",
     "kernel[grid](x, BLOCK=8192, num_warps=4)", "kernel[grid](x, BLOCK=8192, num_warps=8)"},
    {LessShared, Triton, "Use a smaller block, or fewer `num_stages`.", "kernel[grid](x, num_stages=5)",
     "kernel[grid](x, num_stages=3)"},
    {MoreThreads, Triton, "Launch more programs, or raise `num_warps`.", "kernel[(128,)](x, num_warps=4)",
     "kernel[(1024,)](x, num_warps=8)"},
});

constexpr double lowShare = 0.5;

/// With no sign of what the kernel waits for, only so low a figure is worth a mention.
constexpr double veryLowShare = 0.25;

/// With warps ready to issue in this share of the samples, more of them would only wait their turn.
constexpr double enoughReady = 0.25;

/// A warp that runs fewer instructions has one item for each thread, and so no work to give to more threads.
constexpr double fewestToSplit = 100;

FixChoice fixFor(const KernelFacts& kernel)
{
    const double threads = kernel.kernel.threadsPerBlock();
    if (kernel.occupancy->limiter == OccupancyLimiter::Registers)
        return {FewerRegisters, {fmt::format("{}", threads), std::to_string(2 * kernel.occupancy->blocksPerSm)}};
    const double blocksWanted = std::ceil(0.75 * kernel.device.maxThreadsPerSm / threads);
    return {LessShared,
            {formatBytes(std::max(
                kernel.device.sharedBytesPerSm / blocksWanted - kernel.device.reservedSharedBytesPerBlock, 0.0))}};
}

/// The whole grid is on the GPU at once, and still leaves most of its warp slots empty.
std::optional<KernelFinding> ofFewThreads(const KernelFacts& kernel)
{
    const double fill = kernel.occupancy->fill;
    // Other warps would hide the latency of arithmetic and branches as well as that of loads.
    const double forLoads = kernel.unhidden({"long_scoreboard"});
    const double waiting = forLoads + kernel.unhidden({"wait", "branch_resolving"});
    const bool isForLoads = 2 * forLoads >= waiting;
    if (fill > veryLowShare || kernel.occupancy->smShare <= smallGridShare || waiting < 0.5 ||
        (kernel.mix && (kernel.loadsQueue() || kernel.mix->mostPerWarp < fewestToSplit)))
        return std::nullopt;
    const double threads = kernel.kernel.blocks() * kernel.kernel.threadsPerBlock();
    Finding finding{.title =
                        fmt::format("{} has threads for only {} of the warp slots", kernel.name, formatPercent(fill)),
                    .evidence = fmt::format("Its {} threads are too few to hide latency: in {} of its samples a warp "
                                            "waits, mostly for {}, and no other can issue.",
                                            formatCount(static_cast<std::uint64_t>(threads)), formatPercent(waiting),
                                            isForLoads ? "a load" : "its previous instruction"),
                    .bars = {shareBar("Warp slots filled", fill, true), shareBar("No warp can issue", waiting)}};
    if (isForLoads && kernel.mix)
        kernel.placeAt(finding, Operation::GlobalLoad);
    else
        kernel.placeAtStall(finding, isForLoads ? StallName("long_scoreboard") : StallName("wait"));
    const double reachable =
        kernel.hasLoad ? std::max(kernel.load.most(), attainable * fill) : attainable * fill / lowShare;
    return KernelFinding{
        std::move(finding),
        {MoreThreads, {formatCount(std::uint64_t{kernel.device.maxThreadsPerSm} * kernel.device.smCount)}},
        kernel.leftWith({reachable})};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (kernel.usesTensorCores() || !kernel.occupancy)
        return std::nullopt;
    const Occupancy& occupancy = *kernel.occupancy;
    if (kernel.stalled({"not_selected", "math_pipe_throttle"}) >= enoughReady)
        return std::nullopt;
    if (occupancy.waves <= 1)
        return ofFewThreads(kernel);
    const bool byRegisters = occupancy.limiter == OccupancyLimiter::Registers;
    if (byRegisters && kernel.waitsForEachTile()) // Its registers hold its results. A second buffer needs none.
        return std::nullopt;
    const bool isMeasured = kernel.hasLoad || kernel.code;
    if ((!byRegisters && occupancy.limiter != OccupancyLimiter::SharedMemory) || occupancy.theoretical >= lowShare ||
        (!isMeasured && occupancy.theoretical > veryLowShare))
        return std::nullopt;

    const ShapeRecord& shape = kernel.kernel.shape;
    const std::string need =
        byRegisters ? fmt::format("Each thread has {} registers", shape.registers)
                    : fmt::format("Each block has {} of shared memory",
                                  formatBytes(static_cast<double>(shape.staticSharedBytes) + shape.dynamicSharedBytes));
    KernelFinding result{
        .finding = {.title = fmt::format("{} fills {} of the warp slots, for lack of {}", kernel.name,
                                         formatPercent(occupancy.theoretical), limiterName(occupancy.limiter)),
                    .evidence = fmt::format("{}, so an SM holds only {}.", need,
                                            formatCounted(static_cast<std::uint64_t>(occupancy.blocksPerSm), "block")),
                    .bars = {shareBar("Warp slots filled", occupancy.theoretical, true)}},
        .fix = fixFor(kernel)};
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

} // namespace low_occupancy
} // namespace

const Rule rules::lowOccupancy{.id = "low-occupancy",
                               .symptoms = {&memoryLatency, &narrowAccess},
                               .fixes = low_occupancy::fixes,
                               .ofKernel = low_occupancy::judge};

} // namespace wg
