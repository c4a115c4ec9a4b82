#include "core/code/register_use.h"

#include "core/base/text.h"
#include "core/code/instruction.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace wg {
namespace {

constexpr std::size_t bankSize = 256;
constexpr auto banks = std::to_array<std::string_view>({"R", "UR", "P", "UP"});
constexpr auto doublePrecision = std::to_array<std::string_view>({"DADD", "DFMA", "DMUL", "DSETP"});

/// These write a predicate and then a register. After any other leading predicate, a register is a source.
constexpr auto predicateFirst =
    std::to_array<std::string_view>({"ATOM", "ATOMG", "ELECT", "LD", "LDG", "LOP3", "MATCH", "SHFL", "ULOP3"});

bool isPredicate(std::string_view operand)
{
    return operand.starts_with('P') || operand.starts_with("UP");
}

bool isRegister(std::string_view operand)
{
    return operand.starts_with('R') || operand.starts_with("UR");
}

bool isOneOf(const auto& list, std::string_view opcode)
{
    return std::ranges::find(list, opcode) != list.end();
}

/// `width` registers from each one named, or two where the operand itself says ".64".
void addRegisters(std::string_view operand, std::size_t width, RegisterSet& set)
{
    const auto inWord = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; };
    while (!operand.empty()) {
        const std::size_t length = std::ranges::find_if_not(operand, inWord) - operand.begin();
        const std::string_view word = operand.substr(0, length);
        const std::size_t count = isPredicate(word) ? 1 : operand.substr(length).starts_with(".64") ? 2 : width;
        if (const auto first = registerIndex(word)) {
            for (std::size_t i = 0; i < count && *first % bankSize + i < bankSize; ++i)
                set.set(*first + i);
        }
        operand.remove_prefix(std::max<std::size_t>(length, 1));
    }
}

/// How many of the leading operands are written.
std::size_t destinationCount(std::string_view opcode, const std::vector<std::string>& operands)
{
    using Kind = InstructionKind;
    const Kind kind = opcodeFacts(opcode).kind;
    if (operands.size() < 2 || kind == Kind::Branch || kind == Kind::Converge || kind == Kind::Call ||
        opcode == "BAR" || !(isPredicate(operands[0]) || isRegister(operands[0])))
        return 0;
    if (isPredicate(operands[0]))
        return (isPredicate(operands[1]) && operands.size() > 2) || isOneOf(predicateFirst, opcode) ? 2 : 1;
    std::size_t count = 1; // Carries follow the result. The last operand is always a source.
    while (count < 3 && count + 1 < operands.size() && isPredicate(operands[count]))
        ++count;
    return count;
}

std::size_t resultWidth(const InstructionParts& parts)
{
    if (contains(parts.modifiers, ".128"))
        return 4;
    const bool pair = contains(parts.modifiers, ".64") || contains(parts.modifiers, ".WIDE") ||
                      parts.modifiers.starts_with(".F64") || isOneOf(doublePrecision, parts.opcode) ||
                      (parts.opcode == "CS2R" && parts.modifiers.empty());
    return pair ? 2 : 1;
}

} // namespace

std::optional<std::size_t> registerIndex(std::string_view name)
{
    for (std::size_t bank = 0; bank < banks.size(); ++bank) {
        if (!name.starts_with(banks[bank]))
            continue;
        const char* end = name.data() + name.size();
        std::size_t number = 0;
        const auto parsed = std::from_chars(name.data() + banks[bank].size(), end, number);
        if (parsed.ec == std::errc() && parsed.ptr == end && number < bankSize)
            return bank * bankSize + number;
    }
    return std::nullopt;
}

RegisterUse registerUse(std::string_view instruction)
{
    const InstructionParts parts = splitInstruction(instruction);
    std::vector<std::string> operands = split(parts.operands, ',');
    for (std::string& operand : operands)
        operand = std::string(trim(operand));

    RegisterUse use;
    addRegisters(parts.guard, 1, use.reads);
    const std::size_t destinations = destinationCount(parts.opcode, operands);
    const bool isStore = !operands.empty() && contains(operands[0], "[");
    const std::size_t sourceWidth = isStore || isOneOf(doublePrecision, parts.opcode) ? resultWidth(parts) : 1;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        if (i < destinations)
            addRegisters(operands[i], resultWidth(parts), use.writes);
        else
            addRegisters(operands[i], contains(operands[i], "[") ? 1 : sourceWidth, use.reads);
    }
    return use;
}

} // namespace wg
