#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double busyShare = 0.6;

/// A modest tile uses each loaded value this many times.
constexpr double tileReuse = 4;

constexpr const char* ifProduct = " If it is a matrix product, cuBLAS does this and uses the tensor cores too.";

/// What is left of the schedulers' load when loads of this sort, and the arithmetic on their addresses, are shared.
double issueLeft(const KernelFacts& kernel, Operation operation)
{
    if (!kernel.mix)
        return kernel.load.issue;
    const double loads = (*kernel.mix)[operation].issued;
    const double addressing = std::min((*kernel.mix)[Operation::Other].issued, 2 * loads);
    return kernel.load.issue * (1 - (loads + addressing) * (1 - 1 / tileReuse));
}

std::optional<KernelFinding> fromGlobalMemory(const KernelFacts& kernel)
{
    // A launch cannot load more distinct bytes than the program holds, nor than L2 had and DRAM gave it.
    const DeviceRecord& device = kernel.device;
    const Load& load = kernel.load;
    const double dramMostBytes = dramBytesPerNs(device) * kernel.row.meanNs();
    const auto counted = kernel.counter("global_load_bytes");
    const double loaded =
        counted ? *counted * kernel.counter("gld_efficiency").value_or(1) : kernel.requestedRate * dramMostBytes;
    const double fromDram = kernel.counter("dram_read_bytes").value_or(load.dram * dramMostBytes);
    const double distinct = std::min(device.l2Bytes + fromDram, kernel.heldBytes);
    const bool waitsForThem = kernel.hasCounters ? load.memory() >= std::max(busyShare, load.compute())
                                                 : kernel.unhidden(memoryStalls) > 0.3 && kernel.requestedRate > 1;
    // Loads that hit in L1 are not waited for, but take the place of arithmetic.
    const bool isBusyWithThem =
        kernel.mix && load.l1 >= 0.5 &&
        2 * (*kernel.mix)[Operation::GlobalLoad].issued >= (*kernel.mix)[Operation::Fp32].issued;
    const bool loadsAreIt =
        !kernel.mix || (*kernel.mix)[Operation::GlobalLoad].caused > (*kernel.mix)[Operation::Shared].caused;
    if (device.l2Bytes == 0 || loaded < 2.5 * distinct || !(waitsForThem || isBusyWithThem) || !loadsAreIt)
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
        finding.evidence += fmt::format(" L1 serves {} of these loads, and runs at {} of its peak; L2 runs at {}.",
                                        formatPercent(*hits), formatPercent(load.l1), formatPercent(load.l2));
    else
        finding.toConfirm = "`--metrics speed_of_light,memory` gives the caches' hit rates and load.";
    if (kernel.mix && kernel.mix->products >= 0.1)
        finding.fix += ifProduct;
    kernel.placeAt(finding, Operation::GlobalLoad);
    // Data that L1 already holds costs as much from shared memory, so only the reuse in registers counts there.
    const double l1Left = load.l1 * (load.l1 > load.l2 ? 0.5 : 1 / tileReuse);
    const double dramLeft = kernel.hasCounters && fromDram > distinct ? load.dram * distinct / fromDram : load.dram;
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({issueLeft(kernel, Operation::GlobalLoad), load.fp32, load.fp64,
                                                  load.special, l1Left, dramLeft, attainable / tileReuse})};
}

/// Shared memory gives an SM one operand for every four multiply-adds that it could do.
std::optional<KernelFinding> fromSharedMemory(const KernelFacts& kernel)
{
    const InstructionMix& mix = *kernel.mix;
    const InstructionMix::Part& shared = mix[Operation::Shared];
    const Load& load = kernel.load;
    if (mix.products < 0.15 || shared.issued < mix.products / 2 || shared.caused < 0.3 || load.l1 < busyShare)
        return std::nullopt;

    Finding finding{
        .rule = "poor-locality",
        .title = fmt::format("{} fetches an operand from shared memory for each use", kernel.name),
        .evidence = fmt::format("It makes {} accesses to shared memory for each multiply-add, and they cause {} of its "
                                "samples. The arithmetic units wait for them.",
                                formatNumber(shared.issued / mix.products), formatPercent(shared.caused)),
        .fix = std::string("Let each thread compute a small tile of outputs, such as 4 by 4, so that a value which it "
                           "has fetched into a register serves several of them.") +
               ifProduct,
        .bars = {shareBar("Held up by shared memory", shared.caused, true),
                 shareBar("Cycles with a multiply-add", load.issue * mix.products)}};
    kernel.placeAt(finding, Operation::Shared);
    return KernelFinding{.finding = std::move(finding),
                         .left =
                             kernel.leftWith({issueLeft(kernel, Operation::Shared), load.fp32, load.fp64, load.special,
                                              load.l1 / tileReuse, load.dram, attainable / tileReuse})};
}

} // namespace

std::optional<KernelFinding> poorLocality(const KernelFacts& kernel)
{
    if (kernel.isLibrary || kernel.usesTensorCores() || !kernel.hasLoad)
        return std::nullopt;
    std::optional<KernelFinding> found = fromGlobalMemory(kernel);
    return found || !kernel.mix ? found : fromSharedMemory(kernel);
}

} // namespace wg
