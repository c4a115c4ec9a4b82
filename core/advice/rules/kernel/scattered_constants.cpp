#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace scattered_constants {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda,
     "Keep a table that threads index differently in shared or global memory, or compute its entries. Constant memory "
     "suits values that all threads of a warp read together.",
     "__constant__ float table[256];\ny = table[key];", "__device__ float table[256];\ny = __ldg(&table[key]);"},
});

constexpr double smallestShare = 0.3;

/// The constant cache serves one address of a warp at a time. With one address for all, its queue stays short.
std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    if (!kernel.mix || !kernel.hasLoad)
        return std::nullopt;
    const InstructionMix::Part& loads = (*kernel.mix)[Operation::IndexedConstant];
    const double queued = kernel.stalled({"mio_throttle", "short_scoreboard", "imc_miss"});
    // It could serve a warp every other cycle, and an SM has four schedulers.
    const double asked = 2 * schedulersPerSm * kernel.load.issue * loads.issued;
    if (std::min(loads.caused, queued) < smallestShare || asked > 0.5)
        return std::nullopt;

    Finding finding{
        .title = fmt::format("{} reads constant memory at many addresses at once", kernel.name),
        .evidence = fmt::format("Each address in a warp is served in turn. Warps queue in {} of its samples, though "
                                "these loads are only {} of its instructions.",
                                formatPercent(queued), formatPercent(loads.issued)),
        .bars = {shareBar("Waiting for constant memory", queued, true),
                 shareBar("Share of instructions", loads.issued)}};
    kernel.placeAt(finding, Operation::IndexedConstant);
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({kernel.load.most(), attainable * (1 - queued)})};
}

} // namespace scattered_constants
} // namespace

const Rule rules::scatteredConstants{.id = "scattered-constants",
                                     .symptoms = {&memoryLatency, &barrierStall, &lowOccupancy, &narrowAccess},
                                     .fixes = scattered_constants::fixes,
                                     .ofKernel = scattered_constants::judge};

} // namespace wg
