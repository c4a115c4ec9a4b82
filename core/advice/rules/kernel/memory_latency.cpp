#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace memory_latency {

enum Cure : std::uint8_t { Unroll, DoubleBuffer };

constexpr auto fixes = std::to_array<Fix>({
    {DoubleBuffer, Cuda,
     "Load the next tile while this one is used: keep two buffers in shared memory, and fill one through registers or "
     "with `cuda::memcpy_async`. That also saves a barrier for each tile.",
     "load(tile, k);\n__syncthreads();\ncompute(tile);\n__syncthreads();",
     "load(tile[(k + 1) % 2], k + 1);\ncompute(tile[k % 2]);\n__syncthreads();"},
    {Unroll, Cuda,
     "Keep more bytes in flight: let each thread issue several independent loads before it uses the first, with "
     "`#pragma unroll` and `__restrict__` pointers, or load 16 bytes at a time.",
     "for (int i = first; i < n; i += step)\n    sum += x[i];",
     "#pragma unroll 4\nfor (int i = first; i < n; i += step)\n    sum += x[i];"},
    {Unroll, Triton, "Keep more bytes in flight: use a larger block, or more `num_stages`.",
     "kernel[grid](x, BLOCK=256)", "kernel[grid](x, BLOCK=2048)"},
});

constexpr double smallestStallShare = 0.3;

/// With this share of the GPU's warp slots filled, loads can usually saturate device memory.
constexpr double enoughFill = 0.5;

KernelFinding ofTileLoop(const KernelFacts& kernel)
{
    const double waiting = kernel.stalled({"long_scoreboard", "barrier"});
    Finding finding{
        .title = fmt::format("{} waits for each tile before it computes", kernel.name),
        .evidence = fmt::format("Warps wait for the tile's loads, or at the barrier behind them, in {} of its samples.",
                                formatPercent(waiting)),
        .bars = {shareBar("Waiting for a tile", waiting, true),
                 shareBar("Busiest part of the GPU", kernel.load.most())}};
    kernel.placeAt(finding, Operation::GlobalLoad);
    // A second buffer hides a load only for as long as one tile's arithmetic lasts. We assume half of the wait stays.
    return {std::move(finding), {DoubleBuffer}, kernel.leftOfStalls(kernel.load.most(), waiting / 2)};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    // With few blocks on an SM, none computes while another waits for its tile.
    if (kernel.occupancy && kernel.occupancy->theoretical < enoughFill && kernel.waitsForEachTile())
        return ofTileLoop(kernel);
    const double unhidden = kernel.unhidden({"long_scoreboard"});
    if (unhidden < smallestStallShare || !kernel.occupancy || kernel.usesTensorCores())
        return std::nullopt;
    const double fill = kernel.occupancy->fill;
    // Every streaming kernel waits for memory. That is a fault only if memory has bandwidth to spare, which without
    // the code or counters is sure only where there are few warps.
    const bool queues = !kernel.hasCounters && kernel.mix && kernel.loadsQueue();
    if (queues || classify(0, kernel.load.dram) == KernelClass::NearMemoryLimit ||
        (!kernel.hasLoad && fill >= enoughFill))
        return std::nullopt;

    // Where most loads give a whole warp one value, as from a small table, more of them in flight move few more bytes.
    if (kernel.mix && 4 * kernel.pattern().repeatedBytes > 3 * (*kernel.mix)[Operation::GlobalLoad].bytes)
        return std::nullopt;

    const double stalled = kernel.stalled({"long_scoreboard"});
    Finding finding{.title = fmt::format("{} waits for loads while memory has bandwidth to spare", kernel.name),
                    .evidence =
                        fmt::format("Warps wait for a load in {} of its samples, and in {} no other warp can issue.",
                                    formatPercent(stalled), formatPercent(unhidden)),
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

} // namespace memory_latency
} // namespace

const Rule rules::memoryLatency{.id = "memory-latency",
                                .fixes = memory_latency::fixes,
                                .gain = KernelGain::Rough,
                                .ofKernel = memory_latency::judge};

} // namespace wg
