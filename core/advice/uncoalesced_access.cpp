#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

constexpr double poorEfficiency = 0.6;

/// The sectors that one direction touches in a launch, and those that it needs, in bytes.
struct Traffic {
    double touched = 0;
    double needed = 0;
    double sectorsPerRequest = 0;
};

Traffic trafficOf(const KernelFacts& kernel, const char* bytes, const char* efficiency, const char* sectors)
{
    Traffic traffic{.touched = kernel.counter(bytes).value_or(0),
                    .sectorsPerRequest = kernel.counter(sectors).value_or(0)};
    // A request needs one sector at least, even if all its threads read the same word.
    const double least = traffic.sectorsPerRequest > 0 ? 1 / traffic.sectorsPerRequest : 0;
    traffic.needed = traffic.touched * std::min(std::max(kernel.counter(efficiency).value_or(1), least), 1.0);
    return traffic;
}

Finding describe(const KernelFacts& kernel, bool inStores)
{
    Finding finding{
        .rule = "uncoalesced-access",
        .title = fmt::format("{} {} global memory in scattered pieces", kernel.name, inStores ? "writes" : "reads"),
        .fix =
            kernel.fix("Let consecutive threads touch consecutive addresses: put threadIdx.x on the innermost "
                       "index, store a structure of arrays, give a row to a warp and not to a thread, or turn the "
                       "data round in a tile of shared memory.",
                       "This operation walks its tensors with a stride. Keep the dimension that it works along "
                       "last, drop a permute() or transpose() before it, or sort the indices that it gathers by.",
                       "Give this library call contiguous data with a stride of one, in the layout that it prefers.")};
    kernel.placeAt(finding, inStores ? Operation::GlobalStore : Operation::GlobalLoad);
    return finding;
}

std::optional<KernelFinding> byCounters(const KernelFacts& kernel)
{
    const Traffic loads = trafficOf(kernel, "global_load_bytes", "gld_efficiency", "sectors_per_load");
    const Traffic stores = trafficOf(kernel, "global_store_bytes", "gst_efficiency", "sectors_per_store");
    const double needed = loads.needed + stores.needed;
    const double efficiency = needed / (loads.touched + stores.touched);
    if (!(efficiency < poorEfficiency))
        return std::nullopt;

    const bool inStores = stores.touched - stores.needed > loads.touched - loads.needed;
    const Traffic& worse = inStores ? stores : loads;
    Finding finding = describe(kernel, inStores);
    finding.evidence =
        fmt::format("A warp's {} touches {} sectors of 32 bytes, and uses {} of them.", inStores ? "store" : "load",
                    formatNumber(worse.sectorsPerRequest), formatPercent(worse.needed / worse.touched));
    finding.bars = {{"Bytes touched", 1, formatBytes(worse.touched), true},
                    {"Bytes needed", worse.needed / worse.touched, formatBytes(worse.needed)}};
    if (!kernel.hasLoad)
        return KernelFinding{.finding = std::move(finding),
                             .left = kernel.leftWith({attainable * std::sqrt(efficiency)})};

    // Each level then moves no more than the bytes that are needed.
    const auto scaled = [&](double load, const char* read, const char* written) {
        const double moved = kernel.counter(read).value_or(0) + kernel.counter(written).value_or(0);
        return moved > needed ? load * needed / moved : load;
    };
    const Load& load = kernel.load;
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({load.compute(), load.l1 * efficiency, load.l2 * efficiency,
                                                  scaled(load.dram, "dram_read_bytes", "dram_write_bytes")})};
}

/// Memory that is backed up while the threads ask for few bytes is moving bytes that nobody asked for.
std::optional<KernelFinding> bySamples(const KernelFacts& kernel)
{
    const double stalled = kernel.stalled(memoryStalls) + kernel.stalled({"mio_throttle"});
    const InstructionMix& mix = *kernel.mix;
    const double blamed = mix[Operation::GlobalLoad].caused + mix[Operation::GlobalStore].caused;
    const bool isQueueFull = kernel.stalled({"lg_throttle"}) > 0.25;
    if (blamed < 0.5 || (mix.globalWaitCycles < queueingCycles && !isQueueFull) || kernel.load.l1 > 0.3)
        return std::nullopt;
    // Global accesses also queue behind those to shared memory.
    if (mix[Operation::Shared].caused >= 0.2 && mix.sharedWaitCycles >= conflictCycles)
        return std::nullopt;

    Finding finding = describe(kernel, mix[Operation::GlobalStore].caused > mix[Operation::GlobalLoad].caused);
    finding.evidence = fmt::format("Warps queue for global memory in {} of its samples, yet the bytes that they ask "
                                   "for come to {} of the memory's bandwidth. The rest is spent on bytes beside them.",
                                   formatPercent(stalled), formatPercent(kernel.requestedRate));
    finding.bars = {shareBar("Waiting for memory", stalled, true),
                    shareBar("Bandwidth put to use", kernel.requestedRate)};
    finding.toConfirm = "`--metrics memory` counts the wasted sectors.";
    // DRAM need not move more than all the data, once in each direction.
    const double allDataRate = 2 * kernel.heldBytes / (dramBytesPerNs(kernel.device) * kernel.row.meanNs());
    return KernelFinding{
        .finding = std::move(finding),
        .left = kernel.leftWith({kernel.load.compute(), kernel.load.l1, std::min(kernel.requestedRate, allDataRate)})};
}

} // namespace

std::optional<KernelFinding> uncoalescedAccess(const KernelFacts& kernel)
{
    if (kernel.usesTensorCores())
        return std::nullopt;
    if (kernel.counter("gld_efficiency") && kernel.counter("global_load_bytes"))
        return byCounters(kernel);
    return kernel.mix && kernel.hasLoad ? bySamples(kernel) : std::nullopt;
}

} // namespace wg
