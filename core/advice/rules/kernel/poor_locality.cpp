#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace poor_locality {

enum Cure : std::uint8_t { SharedTile, RegisterTile, WarpTile, KeepRow };

constexpr auto fixes = std::to_array<Fix>({
    {SharedTile, Cuda,
     "Use each loaded value more than once: load a tile into shared memory for the whole block, or let each thread "
     "compute several outputs from values that it holds in registers.{0}",
     "sum += f(me, all[j]);",
     "tile[threadIdx.x] = all[base + threadIdx.x];\n__syncthreads();\nfor (int j = 0; j < blockDim.x; ++j)\n    sum += "
     "f(me, tile[j]);"},
    {RegisterTile, Cuda,
     "Let each thread compute a small tile of outputs, such as 4 by 4, so that a value which it has fetched into a "
     "register serves several of them.{0}",
     "sum += a[y][k] * b[k][x];",
     "const float v = b[k][x];\nfor (int i = 0; i < 4; ++i)\n    sum[i] += a[y + i][k] * v;"},
    {WarpTile, Cuda,
     "Let each warp compute several fragments of a larger tile, so that each fragment that it loads serves several "
     "products.",
     "mma_sync(c, a, b, c);",
     "for (int i = 0; i < 2; ++i)\n    for (int j = 0; j < 4; ++j)\n        mma_sync(c[i][j], a[i], b[j], c[i][j]);"},
    {KeepRow, Cuda,
     "Give each row more threads, so that fewer rows are in use at once and they stay in the cache. Or keep the row in "
     "registers or shared memory, or find all of its statistics in one pass.",
     "norm<<<rows, 32>>>(x, width);", "norm<<<rows, 1024>>>(x, width);"},
    {KeepRow, Triton, "Load the row once, in a block that is as wide as the row, and raise `num_warps` with it.",
     "kernel[grid](x, BLOCK=256)", "kernel[grid](x, BLOCK=triton.next_power_of_2(width), num_warps=16)"},
    {SharedTile, Triton,
     "Use larger blocks, so that each loaded value serves more outputs, and order the programs so that neighbours "
     "share their inputs.",
     "kernel[grid](a, b, BLOCK_M=16, BLOCK_N=16)", "kernel[grid](a, b, BLOCK_M=128, BLOCK_N=128)"},
});

constexpr double busyShare = 0.6;

/// With the arithmetic on their addresses, this share of the instructions is worth sharing.
constexpr double manyLoads = 0.1;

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
    const double loads = kernel.mix ? (*kernel.mix)[Operation::GlobalLoad].issued : 0;
    const bool issuesMany = load.issue >= busyShare && loads >= manyLoads && kernel.stalled(memoryStalls) < 0.5;
    const bool isBusyWithThem =
        loads > 0 && 2 * loads >= (*kernel.mix)[Operation::Fp32].issued && (load.l1 >= 0.5 || issuesMany);
    const bool loadsAreIt =
        !kernel.mix || (*kernel.mix)[Operation::GlobalLoad].caused > (*kernel.mix)[Operation::Shared].caused;
    if (device.l2Bytes == 0 || loaded < 2.5 * distinct || !(waitsForThem || isBusyWithThem) || !loadsAreIt)
        return std::nullopt;

    Finding finding{.title = fmt::format("{} loads the same data again and again", kernel.name),
                    .evidence = fmt::format("A launch loads {}, of which at most {} can be distinct.",
                                            formatBytes(loaded), formatBytes(distinct)),
                    .bars = {{"Loaded by a launch", 1, formatBytes(loaded), true},
                             {"Distinct, at most", distinct / loaded, formatBytes(distinct)}}};
    if (const auto hits = kernel.counter("l1_cache_global_hit_rate"))
        finding.evidence += fmt::format(" L1 serves {} of these loads, and runs at {} of its peak; L2 runs at {}.",
                                        formatPercent(*hits), formatPercent(load.l1), formatPercent(load.l2));
    else
        finding.toConfirm = "`--metrics speed_of_light,memory` gives the caches' hit rates and load.";
    finding.isMeasured = counted.has_value();
    kernel.placeAt(finding, Operation::GlobalLoad);
    // Data that L1 already holds costs as much from shared memory, so only the reuse in registers counts there.
    const double l1Left = load.l1 * (load.l1 > load.l2 ? 0.5 : 1 / tileReuse);
    const double dramLeft = kernel.hasCounters && fromDram > distinct ? load.dram * distinct / fromDram : load.dram;
    return KernelFinding{.finding = std::move(finding),
                         .fix = {SharedTile, {kernel.mix && kernel.mix->products >= 0.1 ? ifProduct : ""}},
                         .left = kernel.leftWith({issueLeft(kernel, Operation::GlobalLoad), load.fp32, load.fp64,
                                                  load.special, l1Left, dramLeft, attainable / tileReuse})};
}

/// A second pass over a row finds it in L2 only if that holds all the rows that are in use at once.
std::optional<KernelFinding> inSeveralPasses(const KernelFacts& kernel)
{
    const AccessPattern pattern = kernel.pattern();
    if (pattern.reloadedBytes <= 0 || pattern.isScattered() || !kernel.occupancy || kernel.load.dram < busyShare)
        return std::nullopt;
    const double dramMostBytes = dramBytesPerNs(kernel.device) * kernel.row.meanNs();
    const double first = kernel.bytesOfLaunch(pattern.firstLoadedBytes);
    const double inUse = kernel.bytesBetweenPasses();
    const auto fromDram = kernel.counter("dram_read_bytes");
    const double again = std::min(kernel.bytesOfLaunch(pattern.reloadedBytes), fromDram.value_or(INFINITY) - first);
    if (inUse < kernel.device.l2Bytes || again <= 0)
        return std::nullopt;

    Finding finding{.title = fmt::format("{} reads its input from device memory more than once", kernel.name),
                    .evidence = fmt::format("It goes through its data again after a reduction. The blocks that run at "
                                            "once read {} in between, and L2 holds {}.",
                                            formatBytes(inUse), formatBytes(kernel.device.l2Bytes)),
                    .isMeasured = fromDram.has_value(),
                    .bars = {{"Read again", again / std::max(again, first), formatBytes(again), true},
                             {"Read in the first pass", first / std::max(again, first), formatBytes(first)}}};
    kernel.placeAtInstruction(finding, pattern.worstReload);
    const double traffic = std::min(kernel.load.dram, attainable) * dramMostBytes;
    return KernelFinding{std::move(finding),
                         {KeepRow},
                         kernel.leftWith({kernel.load.compute(), std::max(traffic - again, first) / dramMostBytes})};
}

/// Shared memory gives an SM one operand for every four multiply-adds that it could do.
std::optional<KernelFinding> fromSharedMemory(const KernelFacts& kernel)
{
    const InstructionMix& mix = *kernel.mix;
    const InstructionMix::Part& shared = mix[Operation::Shared];
    const Load& load = kernel.load;
    if (mix.products < 0.1 || shared.issued < mix.products / 2 || shared.caused < 0.3 || load.l1 < busyShare)
        return std::nullopt;

    Finding finding{
        .title = fmt::format("{} fetches an operand from shared memory for each use", kernel.name),
        .evidence = fmt::format("It makes {} accesses to shared memory for each multiply-add, and they cause {} of its "
                                "samples. The arithmetic units wait for them.",
                                formatNumber(shared.issued / mix.products), formatPercent(shared.caused)),
        .bars = {shareBar("Held up by shared memory", shared.caused, true),
                 shareBar("Cycles with a multiply-add", load.issue * mix.products)}};
    kernel.placeAt(finding, Operation::Shared);
    return KernelFinding{.finding = std::move(finding),
                         .fix = {RegisterTile, {ifProduct}},
                         .left =
                             kernel.leftWith({issueLeft(kernel, Operation::Shared), load.fp32, load.fp64, load.special,
                                              load.l1 / tileReuse, load.dram, attainable / tileReuse})};
}

/// A matrix instruction of a warp takes two fragments. A tile that reuses them needs under one load for each.
std::optional<KernelFinding> ofTensorCores(const KernelFacts& kernel)
{
    const InstructionMix& mix = *kernel.mix;
    const InstructionMix::Part& loads = mix[Operation::GlobalLoad];
    const InstructionMix::Part& shared = mix[Operation::Shared];
    const double loadsForEach = (loads.issued + shared.issued) / mix[Operation::Tensor].issued;
    const double blamed = loads.caused + shared.caused;
    if (loadsForEach < 1.5 || blamed < busyShare ||
        kernel.stalled({"gmma", "warpgroup_arrive", "math_pipe_throttle"}) > 0.1)
        return std::nullopt;
    Finding finding{.title = fmt::format("{} loads its fragments again for each product", kernel.name),
                    .evidence = fmt::format(
                        "It makes {} accesses to memory for each matrix instruction, and they cause {} of its samples.",
                        formatNumber(loadsForEach), formatPercent(blamed)),
                    .bars = {shareBar("Held up by memory", blamed, true)}};
    kernel.placeAt(finding, loads.caused > shared.caused ? Operation::GlobalLoad : Operation::Shared);
    const double loadsLeft = std::min(1 / tileReuse, 0.75 / loadsForEach);
    return KernelFinding{
        std::move(finding),
        {WarpTile},
        kernel.leftWith({attainable * (1 - blamed * (1 - loadsLeft)), kernel.load.tensor, kernel.load.dram})};
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (kernel.usesTensorCores())
        return kernel.mix ? ofTensorCores(kernel) : std::nullopt;
    if (!kernel.hasLoad)
        return std::nullopt;
    std::optional<KernelFinding> found = inSeveralPasses(kernel);
    found = found ? found : fromGlobalMemory(kernel);
    return found || !kernel.mix ? found : fromSharedMemory(kernel);
}

} // namespace poor_locality
} // namespace

const Rule rules::poorLocality{.id = "poor-locality",
                               .symptoms = {&memoryLatency},
                               .fixes = poor_locality::fixes,
                               .gain = KernelGain::Rewrite,
                               .ofKernel = poor_locality::judge};

} // namespace wg
