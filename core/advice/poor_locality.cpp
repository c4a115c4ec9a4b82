#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double busyShare = 0.6;

/// A modest tile uses each loaded value this many times.
constexpr double tileReuse = 4;

} // namespace

std::optional<KernelFinding> poorLocality(const KernelFacts& kernel)
{
    if (kernel.isLibrary || kernel.usesTensorCores() || !kernel.hasLoad)
        return std::nullopt;
    // A launch cannot load more distinct bytes than the program holds, nor than L2 had and DRAM gave it.
    const Device& device = kernel.device;
    const double dramMostBytes = dramBytesPerNs(device) * kernel.row.meanNs();
    const auto counted = kernel.counter("global_load_bytes");
    const double loaded =
        counted ? *counted * kernel.counter("gld_efficiency").value_or(1) : kernel.requestedRate * dramMostBytes;
    const double fromDram = kernel.counter("dram_read_bytes").value_or(dramMostBytes / 2);
    const double distinct = std::min(device.l2Bytes + fromDram, kernel.heldBytes);
    const Load& load = kernel.load;
    const bool isLimit = kernel.hasCounters ? load.memory() >= busyShare
                                            : kernel.unhidden(memoryStalls) > 0.3 && kernel.requestedRate > 1;
    const bool loadsAreIt =
        !kernel.mix || (*kernel.mix)[Operation::GlobalLoad].caused > (*kernel.mix)[Operation::Shared].caused;
    if (device.l2Bytes == 0 || loaded < 2.5 * distinct || !isLimit || !loadsAreIt)
        return std::nullopt;

    Finding finding{
        .rule = "poor-locality",
        .title = fmt::format("{} loads the same data again and again", kernel.name),
        .evidence = fmt::format("A launch loads {}, of which at most {} can be distinct.", formatBytes(loaded),
                                formatBytes(distinct)),
        .fix = "Use each loaded value more than once: load a tile into shared memory for the whole block, or let each "
               "thread compute several outputs from values that it holds in registers.",
        .bars = {{"Loaded by a launch", 1, formatBytes(loaded), true},
                 {"Distinct, at most", distinct / loaded, formatBytes(distinct)}}};
    if (const auto hits = kernel.counter("l1_cache_global_hit_rate"))
        finding.evidence += fmt::format(" L1 holds {} of it; L1 runs at {} of its peak and L2 at {}.",
                                        formatPercent(*hits), formatPercent(load.l1), formatPercent(load.l2));
    else
        finding.toConfirm = "`--metrics speed_of_light,memory` gives the caches' hit rates and load.";
    if (kernel.mix && kernel.mix->products >= 0.15)
        finding.fix += " If it is a matrix product, cuBLAS does this and uses the tensor cores too.";
    kernel.placeAt(finding, Operation::GlobalLoad);
    // Data that L1 already holds costs as much from shared memory, so only the reuse in registers counts there.
    const double l1Left = load.l1 * (load.l1 > load.l2 ? 0.5 : 1 / tileReuse);
    return KernelFinding{
        .finding = std::move(finding),
        .left =
            kernel.leftWith({load.compute(), l1Left, attainable / tileReuse,
                             kernel.hasCounters && fromDram > 0 ? load.dram * std::min(distinct / fromDram, 1.0) : 0})};
}

} // namespace wg
