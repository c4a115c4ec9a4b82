#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double smallestStallShare = 0.3;

/// With this share of the GPU's warp slots filled, loads can usually saturate device memory.
constexpr double enoughFill = 0.5;

std::string ownFix(const KernelFacts& kernel)
{
    if (kernel.occupancy->waves < 1)
        return fmt::format(
            "Keep more loads in flight: launch more threads ({} blocks of this size fit on the GPU at "
            "once), or unroll the loop so that each thread issues several independent loads.",
            formatCount(static_cast<std::uint64_t>(kernel.occupancy->blocksPerSm) * kernel.device.smCount));
    return "Keep more bytes in flight: load 16 bytes at a time (float4, uint4), or let each thread issue several "
           "independent loads before it uses the first, with #pragma unroll and __restrict__ pointers.";
}

} // namespace

std::optional<KernelFinding> memoryLatency(const KernelFacts& kernel)
{
    const double unhidden = kernel.unhidden({"long_scoreboard"});
    if (unhidden < smallestStallShare || !kernel.occupancy || kernel.usesTensorCores())
        return std::nullopt;
    const double fill = kernel.occupancy->fill;
    // Every streaming kernel waits for memory. That is a fault only if memory has bandwidth to spare, which without
    // the code or counters is sure only where there are few warps.
    const bool queues = !kernel.hasCounters && kernel.mix && kernel.loadsQueue();
    if (queues || (!kernel.hasLoad && (fill >= enoughFill || kernel.isLibrary)))
        return std::nullopt;

    // All that a library's caller can do is to get it to choose wide loads.
    if (kernel.isLibrary && kernel.mix &&
        (*kernel.mix)[Operation::GlobalLoad].bytes >= 8 * (*kernel.mix)[Operation::GlobalLoad].issued)
        return std::nullopt;

    const double stalled = kernel.stalled({"long_scoreboard"});
    Finding finding{
        .rule = "memory-latency",
        .title = fmt::format("{} waits for loads while memory has bandwidth to spare", kernel.name),
        .evidence = fmt::format("Warps wait for a load in {} of its samples, and in {} no other warp can issue.",
                                formatPercent(stalled), formatPercent(unhidden)),
        .fix = kernel.fix(ownFix(kernel),
                          "Make its tensors contiguous and of one dtype, so that the vectorised kernel is chosen, or "
                          "let torch.compile fuse it with its neighbours.",
                          "Give this library call contiguous, aligned data and a larger problem at once."),
        .bars = {shareBar("Waiting for a load", stalled, true)}};
    if (kernel.hasLoad) {
        finding.evidence +=
            fmt::format(" The memory system runs at {} of its peak.", formatPercent(kernel.load.memory()));
        finding.bars.push_back(shareBar("Memory bandwidth in use", kernel.load.memory()));
    }
    if (fill < enoughFill) {
        finding.evidence += fmt::format(" The launch fills only {} of the GPU's warp slots.", formatPercent(fill));
        finding.bars.push_back(shareBar("Warp slots filled", fill));
    }
    if (kernel.mix)
        kernel.placeAt(finding, Operation::GlobalLoad);
    else
        kernel.placeAtStall(finding, "long_scoreboard");
    // By Little's law, throughput rises with the bytes in flight until memory is saturated.
    const double reachable = kernel.hasLoad ? kernel.load.most() : attainable * fill / enoughFill;
    return KernelFinding{.finding = std::move(finding), .left = kernel.leftOfStalls(reachable, stalled)};
}

} // namespace wg
