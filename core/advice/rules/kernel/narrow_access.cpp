#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {
namespace narrow_access {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Let each thread load and store 16 bytes at a time, as a `float4`, a `uint4` or an aligned structure, and work on "
     "all the values in them.",
     "y[i] = f(x[i]);", "float4 v = ((const float4*)x)[i];\n((float4*)y)[i] = {f(v.x), f(v.y), f(v.z), f(v.w)};"},
    {0, Triton,
     "Give each thread 16 bytes or more: use a larger block or fewer `num_warps`, with sizes and strides that are "
     "multiples of 16 (`tl.multiple_of`, `tl.max_contiguous`).",
     "kernel[grid](x, BLOCK=128, num_warps=4)", "kernel[grid](x, BLOCK=1024, num_warps=4)"},
});

constexpr double widestBytes = 16;

/// With fewer of its samples held up by global memory, a kernel is limited by something else.
constexpr double smallestBlame = 0.2;

/// Each thread's addresses, bounds and share of a reduction are worked out once for all of its values.
constexpr double leftOfInstructions = 0.5;

std::string describeWidths(const InstructionMix::Part& loads, const InstructionMix::Part& stores)
{
    const auto widthOf = [](const auto& part) { return formatCounted(std::llround(part.bytes / part.issued), "byte"); };
    const auto [fewer, more] = std::minmax(loads.issued, stores.issued);
    if (fewer < more / 4 || widthOf(loads) == widthOf(stores))
        return "moves " + widthOf(loads.issued == more ? loads : stores);
    return fmt::format("loads {} and stores {}", widthOf(loads), widthOf(stores));
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.mix || !kernel.hasLoad || kernel.usesTensorCores() || kernel.mix->worksInRounds())
        return std::nullopt;
    const InstructionMix::Part& loads = (*kernel.mix)[Operation::GlobalLoad];
    const InstructionMix::Part& stores = (*kernel.mix)[Operation::GlobalStore];
    const AccessPattern pattern = kernel.pattern();
    const double width = (loads.bytes + stores.bytes) / (loads.issued + stores.issued);
    const double blamed = loads.caused + stores.caused;
    // A loop of words can keep several in flight without wider loads, so it is left to `memory-latency`.
    const bool isOneEach = 2 * loads.inLoops < loads.issued;
    // Where the code does not show the addresses, loads that do not queue cannot be scattered.
    const bool isDense = pattern.isDense() || (width < 4 && pattern.known < 0.5 && !kernel.loadsQueue());
    const bool isDenseAndNarrow = isDense && (width < 4 || (width < 5 && isOneEach));
    // Only counters can tell a load near the limit from one at it.
    const bool mayBeAtLimit = !kernel.hasCounters && classify(0, kernel.load.dram) == KernelClass::NearMemoryLimit;
    if (blamed < smallestBlame || mayBeAtLimit || !(isDenseAndNarrow || pattern.worstIsOfRun))
        return std::nullopt;

    Finding finding{.title = fmt::format("{} {} at a time", kernel.name, describeWidths(loads, stores)),
                    .evidence =
                        fmt::format("A thread can move 16 bytes with one instruction. These accesses cause {} of its "
                                    "samples, while device memory runs at {} of its peak.",
                                    formatPercent(blamed), formatPercent(kernel.load.dram)),
                    .isMeasured = kernel.hasCounters,
                    .bars = {{"Bytes an access", width / widestBytes, formatNumber(width), true},
                             shareBar("Memory bandwidth in use", kernel.load.dram)},
                    .toConfirm = kernel.hasCounters ? "" : "`--metrics speed_of_light` measures the memory's load."};
    if (pattern.worstIsOfRun) {
        kernel.placeAtInstruction(finding, pattern.worst);
        finding.evidence += kernel.wasteAt(pattern.worst);
    } else {
        kernel.placeAt(finding, Operation::GlobalLoad);
    }
    if (kernel.startingShare() >= attainable)
        finding.evidence += " The GPU cannot start its many blocks any faster, so larger blocks would help too.";
    // By Little's law, throughput rises with the bytes in flight until some part is saturated.
    const Load& load = kernel.load;
    const double conflictLoad = schedulersPerSm * load.issue * pattern.repeatedPasses;
    const double lineShare = std::min(width / 4, 1.0); // L2 looks up a line for each request, however little it needs.
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({attainable * width / widestBytes, load.dram,
                                                  load.issue * leftOfInstructions, load.fp32, load.fp64, load.special,
                                                  conflictLoad, load.l2 * pattern.efficiency * lineShare})};
}

} // namespace narrow_access
} // namespace

const Rule rules::narrowAccess{.id = "narrow-access",
                               .symptoms = {&memoryLatency},
                               .fixes = narrow_access::fixes,
                               .ofKernel = narrow_access::judge};

} // namespace wg
