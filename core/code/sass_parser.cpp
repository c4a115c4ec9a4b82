#include "core/code/sass_parser.h"

#include "core/base/text.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>

namespace wg {
namespace {

constexpr std::size_t longestInstruction = 256;

/// Only if all of `digits` is one number.
std::optional<std::uint64_t> hexadecimal(std::string_view digits)
{
    std::uint64_t value = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    return parsed.ec == std::errc() && parsed.ptr == digits.data() + digits.size() ? std::optional(value)
                                                                                   : std::nullopt;
}

/// `origin` is the address that the function's first instruction would have had.
void readInstruction(std::string_view text, std::uint64_t origin, Instruction& instruction)
{
    const InstructionParts parts = splitInstruction(text);
    instruction.text = text;
    instruction.kind = opcodeFacts(parts.opcode).kind;
    // A branch can have a second condition as an operand, or in a modifier, as BRA.DIV and BRA.U.ANY do.
    instruction.conditional = (!parts.guard.empty() && parts.guard != "@PT") ||
                              (instruction.kind == InstructionKind::Branch &&
                               (contains(parts.operands, ",") || parts.modifiers.size() > 2)) ||
                              (instruction.kind == InstructionKind::Leave && contains(parts.operands, "P"));

    const std::size_t prefix = text.rfind(" 0x");
    const auto address = prefix == std::string_view::npos ? std::nullopt : hexadecimal(text.substr(prefix + 3));
    constexpr std::uint64_t reach = std::uint64_t{1} << 32;
    if (!address || *address - (origin - reach) >= 2 * reach)
        return;
    instruction.text.resize(prefix);
    instruction.text += fmt::format(" {:#x}", static_cast<std::int64_t>(*address - origin));
    if (*address >= origin &&
        (instruction.kind == InstructionKind::Branch || instruction.kind == InstructionKind::Call))
        instruction.target = static_cast<std::uint32_t>(*address - origin);
}

} // namespace

void parseSass(std::string_view output, std::span<const SassPiece> pieces)
{
    std::vector<std::uint64_t> firstIndices{0};
    for (const SassPiece& piece : pieces)
        firstIndices.push_back(firstIndices.back() + piece.instructions.size());

    while (!output.empty()) {
        const std::size_t length = std::min(output.find('\n'), output.size());
        const std::string_view line = trim(output.substr(0, length));
        output.remove_prefix(std::min(length + 1, output.size()));

        const std::size_t close = line.find("*/", 2);
        const std::size_t end = line.find(';');
        if (!line.starts_with("/*") || end == std::string_view::npos || close > end || end > longestInstruction)
            continue;
        const std::uint64_t index =
            (hexadecimal(line.substr(2, close - 2)).value_or(0) - sassBaseAddress) / instructionBytes;
        if (index >= firstIndices.back())
            continue;
        const std::size_t number = std::ranges::upper_bound(firstIndices, index) - firstIndices.begin() - 1;
        const SassPiece& piece = pieces[number];
        readInstruction(trim(line.substr(close + 2, end - close - 2)),
                        sassBaseAddress + firstIndices[number] * instructionBytes - piece.offset,
                        piece.instructions[index - firstIndices[number]]);
    }
}

} // namespace wg
