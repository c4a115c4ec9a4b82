#include "core/advice/kernel_facts/kernel_facts.h"
#include "core/advice/rules.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace empty_blocks {

constexpr auto fixes = std::to_array<Fix>({
    {0, Cuda, "Launch only the blocks that have work: divide the number of elements by the block's size, rounding up.",
     "work<<<n, 256>>>(x, n);", "work<<<(n + 255) / 256, 256>>>(x, n);"},
});

/// The first exit that depends on the block's number, and on no data.
std::optional<std::uint32_t> boundsCheck(const FunctionCode& code)
{
    bool readsBlockNumber = false;
    for (std::uint32_t i = 0; i < code.flow.blocks().front().end; ++i) {
        const Instruction& instruction = code.instructions[i];
        if (operationOf(instruction.text) == Operation::GlobalLoad)
            break;
        readsBlockNumber = readsBlockNumber || contains(instruction.text, "SR_CTAID");
        if (instruction.kind == InstructionKind::Leave && instruction.conditional && readsBlockNumber)
            return i;
    }
    return std::nullopt;
}

std::optional<KernelFinding> judge(const KernelFacts& kernel)
{
    const std::optional<std::uint32_t> exit = kernel.mix ? boundsCheck(*kernel.code->listing->code) : std::nullopt;
    if (!exit || *exit + 1 >= kernel.mix->shares.size() || kernel.mix->shares[*exit] <= 0)
        return std::nullopt;
    // A warp's first instructions are sampled too often, so samples can only show a large excess.
    const bool isCounted = kernel.pattern().isCounted;
    const double working = kernel.mix->shares[*exit + 1] / kernel.mix->shares[*exit];
    if (working > (isCounted ? 0.5 : 0.1))
        return std::nullopt;

    const double starting = std::min(kernel.startingShare(), 1.0);
    Finding finding{.title = fmt::format("{} launches blocks that have no work", kernel.name),
                    .evidence = fmt::format("{} of its warps exit at once. Starting its {} blocks takes about {} of "
                                            "its time.",
                                            formatPercent(1 - working),
                                            formatCount(static_cast<std::uint64_t>(kernel.kernel.blocks())),
                                            formatPercent(starting)),
                    .isMeasured = isCounted,
                    .bars = {shareBar("Warps that exit at once", 1 - working, true),
                             shareBar("Time spent starting blocks", starting)}};
    kernel.placeAtInstruction(finding, *exit);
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
