#include "core/advice/kernel_facts/early_exit.h"

#include "core/base/text.h"

#include <algorithm>
#include <set>

namespace wg {
namespace {

/// "R4" of " -R4.reuse", and "P0" of "@!P0".
std::string registerOf(std::string_view operand)
{
    operand.remove_prefix(std::min(operand.find_first_not_of(" @!-~|"), operand.size()));
    return std::string(operand.substr(0, operand.find_first_of(".|")));
}

} // namespace

std::optional<EarlyExit> earlyExit(std::span<const Instruction> instructions, std::span<const double> shares)
{
    std::set<std::string> ofBlock{"SR_CTAID"}; // The registers that depend on the block's number.
    const auto isOfBlock = [&](std::string_view operand) { return ofBlock.contains(registerOf(operand)); };
    std::optional<EarlyExit> worst;
    for (std::uint32_t i = 0; i + 1 < instructions.size() && shares[i] > 0; ++i) {
        const Instruction& instruction = instructions[i];
        const InstructionParts parts = splitInstruction(instruction.text);
        if (instruction.kind == InstructionKind::Leave && instruction.conditional) {
            if (const EarlyExit each{i, isOfBlock(parts.guard), shares[i + 1] / shares[i]};
                !worst || each.passing < worst->passing)
                worst = each;
            continue;
        }
        if (instruction.kind != InstructionKind::Other && instruction.kind != InstructionKind::Converge)
            break;
        const std::vector<std::string> operands = split(parts.operands, ',');
        if (operands.empty())
            continue;
        if (isOfBlock(parts.guard) || std::any_of(operands.begin() + 1, operands.end(), isOfBlock))
            ofBlock.insert(registerOf(operands[0]));
        else if (parts.guard.empty())
            ofBlock.erase(registerOf(operands[0]));
    }
    return worst;
}

} // namespace wg
