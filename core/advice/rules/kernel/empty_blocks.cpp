#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace empty_blocks {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda, "Launch only the blocks that have work: divide the number of elements by the block's size, rounding up.",
     "work<<<n, 256>>>(x, n);", "work<<<(n + 255) / 256, 256>>>(x, n);"},
});

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    const std::optional<EarlyExit> exit = kernel.exitOfMostWarps();
    if (!exit || !exit->dependsOnBlock)
        return std::nullopt;

    const double working = exit->passing;
    const double starting = std::min(kernel.startingShare(), 1.0);
    Finding finding{.title = fmt::format("{} launches blocks that have no work", kernel.name),
                    .evidence = fmt::format("{} of its warps exit at once. Starting its {} blocks takes about {} of "
                                            "its time.",
                                            formatPercent(1 - working),
                                            formatCount(static_cast<std::uint64_t>(kernel.kernel.blocks())),
                                            formatPercent(starting)),
                    .isMeasured = kernel.pattern().isCounted,
                    .bars = {shareBar("Warps that exit at once", 1 - working, true),
                             shareBar("Time spent starting blocks", starting)}};
    kernel.placeAtInstruction(finding, exit->instruction);
    return KernelFinding{.finding = std::move(finding),
                         .left = kernel.leftWith({attainable * (1 - starting * (1 - working)), kernel.load.dram})};
}

} // namespace empty_blocks
} // namespace

const Rule rules::emptyBlocks{.id = "empty-blocks",
                              .symptoms = {&uncoalescedAccess, &narrowAccess, &memoryLatency, &divergence, &blockSize},
                              .fixes = empty_blocks::fixes,
                              .ofKernel = empty_blocks::judge};

} // namespace wg
