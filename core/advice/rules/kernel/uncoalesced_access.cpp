#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace uncoalesced_access {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Let consecutive threads touch consecutive addresses: put `threadIdx.x` on the innermost index, store a structure "
     "of arrays, give a row to a warp and not to a thread, or turn the data round in a tile of shared memory.",
     "x = data[threadIdx.x * width + i];", "x = data[i * height + threadIdx.x];"},
    {0, Triton,
     "Let `tl.arange` run along the dimension whose stride is 1: make the tensor contiguous that way, or load a "
     "two-dimensional block that is 32 or more elements wide in it.",
     "tl.load(x + tl.arange(0, B) * width + i)", "tl.load(x + i * width + tl.arange(0, B))"},
    {0, PyTorch,
     "This operation walks its tensors with a stride. Keep the dimension that it works along last, drop a `permute()` "
     "or `transpose()` before it, or sort the indices that it gathers by.",
     "y = x.t().cumsum(-1)", "x = make_transposed()\ny = x.cumsum(-1)"},
    {0, LibraryCall, "Give this library call contiguous data with a stride of one, in the layout that it prefers.",
     "cublasSaxpy(h, n, &a, x, width, y, width);", "cublasSaxpy(h, n, &a, x, 1, y, 1);"},
});

/// The sectors that one direction touches in a launch, and those that it needs, in bytes.
struct Traffic {
    double touched = 0;
    double needed = 0;
    double sectorsPerRequest = 0;
};

Traffic trafficOf(const KernelFacts& kernel, CounterName bytes, CounterName efficiency, CounterName sectors)
{
    Traffic traffic{.touched = kernel.counter(bytes).value_or(0),
                    .sectorsPerRequest = kernel.counter(sectors).value_or(0)};
    // A request needs one sector at least, even if all its threads read the same word.
    const double least = traffic.sectorsPerRequest > 0 ? 1 / traffic.sectorsPerRequest : 0;
    // Asynchronous copies touch sectors too, but have no efficiency: it reads 0.
    const double used = kernel.counter(efficiency).value_or(0);
    traffic.needed = traffic.touched * (used > 0 ? std::min(std::max(used, least), 1.0) : 1);
    return traffic;
}

/// What is left at best of the kernel's time, as a load. Its warps still wait for L2, or for a shorter queue at L1,
/// which shows if they are too few to hide that.
double latencyLoad(const KernelFacts& kernel)
{
    if (!kernel.mix || kernel.occupancy.value_or(Occupancy{}).fill >= 0.5)
        return 0;
    const double waitNs = kernel.nanoseconds(kernel.mix->globalWaitCycles);
    return attainable * (1 - kernel.queuedForMemory() * (1 - std::min(l2LatencyNs / std::max(waitNs, 1.0), 0.5)));
}

Finding describe(const KernelFacts& kernel, bool inStores)
{
    Finding finding{
        .title = fmt::format("{} {} global memory in scattered pieces", kernel.name, inStores ? "writes" : "reads")};
    kernel.placeAt(finding, inStores ? Operation::GlobalStore : Operation::GlobalLoad);
    return finding;
}

bool isStore(const KernelFacts& kernel, std::uint32_t instruction)
{
    return operationOf(kernel.code->listing->sass(instruction)) == Operation::GlobalStore;
}

std::optional<KernelFinding> byCounters(const KernelFacts& kernel)
{
    const Traffic loads = trafficOf(kernel, "global_load_bytes", "gld_efficiency", "sectors_per_load");
    const Traffic stores = trafficOf(kernel, "global_store_bytes", "gst_efficiency", "sectors_per_store");
    const double needed = loads.needed + stores.needed;
    const double efficiency = needed / (loads.touched + stores.touched);
    // Threads that read the same word lower that figure too, but waste nothing, as instruction counts show.
    if (!(efficiency < poorSectorEfficiency) || (kernel.pattern().isCounted && !kernel.pattern().isScattered()))
        return std::nullopt;

    const bool inStores = stores.touched - stores.needed > loads.touched - loads.needed;
    const Traffic& worse = inStores ? stores : loads;
    Finding finding = describe(kernel, inStores);
    finding.evidence = fmt::format("A warp's {} touches {} sectors of 32 bytes, and uses {} of their bytes.",
                                   inStores ? "store" : "load", formatNumber(worse.sectorsPerRequest),
                                   formatPercent(worse.needed / worse.touched));
    finding.bars = {{"Bytes touched", 1, formatBytes(worse.touched), true},
                    {"Bytes needed", worse.needed / worse.touched, formatBytes(worse.needed)}};
    // A scattered access holds up those behind it, which then get the blame.
    if (const AccessPattern pattern = kernel.pattern();
        pattern.isScattered() && isStore(kernel, pattern.worst) == inStores) {
        kernel.placeAtInstruction(finding, pattern.worst);
        finding.evidence += kernel.wasteAt(pattern.worst);
    }
    finding.isMeasured = true;
    if (!kernel.hasLoad)
        return KernelFinding{.finding = std::move(finding),
                             .left = kernel.leftWith({attainable * std::sqrt(efficiency)})};

    // Each level then moves no more than the bytes that are needed.
    const auto scaled = [&](double load, CounterName read, CounterName written) {
        const double moved = kernel.counter(read).value_or(0) + kernel.counter(written).value_or(0);
        return moved > needed ? load * needed / moved : load;
    };
    const Load& load = kernel.load;
    const double shared = std::min(kernel.sharedLoad(), load.l1);
    return KernelFinding{
        .finding = std::move(finding),
        .left = kernel.leftWith({load.compute(), latencyLoad(kernel), shared + (load.l1 - shared) * efficiency,
                                 load.l2 * efficiency, scaled(load.dram, "dram_read_bytes", "dram_write_bytes")})};
}

std::string strideText(const WarpAddresses& addresses)
{
    if (addresses.strideIsGuessed)
        return "Its code multiplies the thread's index by an argument, so neighbouring threads are a row apart.";
    return fmt::format("By its code, neighbouring threads are {} apart.", formatBytes(addresses.strideBytes()));
}

KernelFinding inferred(const KernelFacts& kernel, Finding finding)
{
    finding.toConfirm = "`--metrics memory` counts the wasted sectors.";
    return {.finding = std::move(finding),
            .left = kernel.leftWith({kernel.load.compute(), latencyLoad(kernel), kernel.load.l1, kernel.load.dram})};
}

std::optional<KernelFinding> byCode(const KernelFacts& kernel, const AccessPattern& pattern)
{
    const double waitNs = kernel.nanoseconds(kernel.mix->globalWaitCycles);
    const double queued = kernel.loadsQueue() ? kernel.queuedForMemory() : kernel.stalled(memoryStalls);
    // An argument that scales the index can be 1, so a guessed stride needs loads that are slow too.
    const bool isSlow = waitNs >= idleDramNs || kernel.stalled({"lg_throttle", "drain"}) > 0.25;
    if (queued < 0.5 || (pattern.ofWorst.strideIsGuessed && !isSlow))
        return std::nullopt;
    Finding finding = describe(kernel, isStore(kernel, pattern.worst));
    finding.evidence = fmt::format("{} Warps wait for memory in {} of its samples.", strideText(pattern.ofWorst),
                                   formatPercent(queued));
    finding.bars = {shareBar("Waiting for memory", queued, true), shareBar("Touched bytes used", pattern.efficiency)};
    kernel.placeAtInstruction(finding, pattern.worst);
    return inferred(kernel, std::move(finding));
}

/// Memory that is backed up while the threads ask for few bytes is moving bytes that nobody asked for.
std::optional<KernelFinding> byWaits(const KernelFacts& kernel)
{
    const double stalled = kernel.stalled(memoryStalls) + kernel.stalled({"mio_throttle"});
    const InstructionMix& mix = *kernel.mix;
    const double blamed = mix[Operation::GlobalLoad].caused + mix[Operation::GlobalStore].caused;
    const bool isQueueFull = kernel.stalled({"lg_throttle"}) > 0.25;
    if (blamed < 0.5 || (!kernel.loadsQueue() && !isQueueFull) || kernel.load.l1 > 0.3)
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
    return inferred(kernel, std::move(finding));
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (kernel.usesTensorCores() || (kernel.pattern().worstIsOfRun && kernel.language() == Cuda))
        return std::nullopt;
    if (kernel.counter("gld_efficiency") && kernel.counter("global_load_bytes"))
        return byCounters(kernel);
    const AccessPattern pattern = kernel.pattern();
    if (!kernel.mix || !kernel.hasLoad || pattern.isDense() || kernel.isLibrary)
        return std::nullopt;
    return pattern.isScattered() ? byCode(kernel, pattern) : byWaits(kernel);
}

} // namespace uncoalesced_access
} // namespace

const Rule rules::uncoalescedAccess{
    .id = "uncoalesced-access",
    .symptoms = {&memoryLatency, &barrierStall, &poorLocality, &lowOccupancy, &narrowAccess},
    .fixes = uncoalesced_access::fixes,
    .ofKernel = uncoalesced_access::judge};

} // namespace wg
