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
constexpr auto registerBanks = std::to_array<std::string_view>({"R", "UR", "P", "UP"});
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
    const InstructionKind kind = opcodeFacts(opcode).kind;
    if (operands.size() < 2 || kind == InstructionKind::Branch || kind == InstructionKind::Converge ||
        kind == InstructionKind::Call || opcode == "BAR" || !(isPredicate(operands[0]) || isRegister(operands[0])))
        return 0;
    if (isPredicate(operands[0]))
        return (isPredicate(operands[1]) && operands.size() > 2) || isOneOf(predicateFirst, opcode) ? 2 : 1;
    std::size_t count = 1; // Carries follow the result. The last operand is always a source.
    while (count < 3 && count + 1 < operands.size() && isPredicate(operands[count]))
        ++count;
    return count;
}

/// How many registers the result takes, and each of the first three sources that are no address.
struct Widths {
    std::size_t result = 1;
    std::array<std::size_t, 3> sources{1, 1, 1};
};

/// From ".16816" or ".64x128x16".
std::array<std::size_t, 3> matrixShape(std::string_view modifiers)
{
    const std::vector<std::string> words = split(modifiers, '.');
    const auto shape = std::ranges::find_if(words, [](const std::string& word) {
        return !word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) != 0;
    });
    std::string_view text = shape != words.end() ? std::string_view(*shape) : "";
    const bool isParted = contains(text, "x");
    std::array<std::size_t, 3> sizes{};
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        const std::size_t digits = isParted ? text.find('x') : i == 2 ? text.size() : text.starts_with("16") ? 2 : 1;
        const std::string_view number = text.substr(0, digits);
        std::from_chars(number.data(), number.data() + number.size(), sizes.at(i));
        sizes.at(i) = std::min(sizes.at(i), bankSize);
        text.remove_prefix(std::min(number.size() + (isParted ? 1 : 0), text.size()));
    }
    return sizes;
}

/// A warp, or a warpgroup of four, holds each matrix spread over its threads' registers.
Widths matrixWidths(const InstructionParts& parts, bool hasFirstFactor)
{
    const auto has = [&](std::string_view modifier) { return contains(parts.modifiers, modifier); };
    const auto [m, n, k] = matrixShape(parts.modifiers);
    const bool byWarpgroup = parts.opcode.ends_with("GMMA");
    const std::size_t factorBits = parts.opcode == "DMMA"          ? 64
                                   : has(".TF32")                  ? 32
                                   : parts.opcode.starts_with('H') ? 16
                                   : has(".S4") || has(".U4")      ? 4
                                                                   : 8;
    const std::size_t sumBits = parts.opcode == "DMMA" ? 64 : has(".F16") ? 16 : 32;
    const auto registers = [&](std::size_t bits) {
        return std::max<std::size_t>(bits / (byWarpgroup ? 4096 : 1024), 1);
    };
    const std::size_t first = registers(m * k * factorBits / (has(".SP") ? 2 : 1));
    const std::size_t sums = registers(m * n * sumBits);
    if (byWarpgroup) // The second factor is in shared memory, and the first may be too.
        return {sums, {hasFirstFactor ? first : sums, hasFirstFactor ? sums : 1, 1}};
    return {sums, {first, registers(n * k * factorBits), sums}};
}

Widths widthsOf(const InstructionParts& parts, const std::vector<std::string>& operands)
{
    const std::string_view opcode = parts.opcode;
    const auto has = [&](std::string_view modifier) { return contains(parts.modifiers, modifier); };
    if (opcodeFacts(opcode).kind == InstructionKind::Tensor)
        return matrixWidths(parts, operands.size() > 1 && isRegister(operands[1]));
    if (opcode == "LDSM" || opcode == "STSM") {
        const std::size_t count = parts.modifiers.ends_with(".4") ? 4 : parts.modifiers.ends_with(".2") ? 2 : 1;
        return {count, {count, 1, 1}};
    }
    // A conversion names its result's type first, and leaves out those of 32 bits.
    const std::size_t integer = has(".S64") || has(".U64") ? 2 : 1;
    const std::size_t real = has(".F64") ? 2 : 1;
    if (opcode == "F2F")
        return {parts.modifiers.starts_with(".F64") ? 2U : 1U,
                {real == 2 && !parts.modifiers.starts_with(".F64") ? 2U : 1U, 1, 1}};
    if (opcode == "I2F" || opcode == "F2I" || opcode == "FRND")
        return {opcode == "F2I" ? integer : real, {opcode == "I2F" ? integer : real, 1, 1}};
    if (has(".WIDE"))
        return {2, {1, 1, 2}};
    const bool isAtomic = opcode.starts_with("ATOM") || opcode.starts_with("RED");
    const bool isPair = has(".64") || isOneOf(doublePrecision, opcode) || (isAtomic && std::max(integer, real) == 2) ||
                        (opcode == "CS2R" && parts.modifiers.empty());
    const std::size_t width = has(".128") ? 4 : isPair ? 2 : 1;
    const bool isStore = !operands.empty() && contains(operands[0], "[");
    const std::size_t source = isStore || isAtomic || isOneOf(doublePrecision, opcode) ? width : 1;
    return {width, {source, source, source}};
}

} // namespace

std::optional<std::size_t> registerIndex(std::string_view name)
{
    for (std::size_t bank = 0; bank < registerBanks.size(); ++bank) {
        if (!name.starts_with(registerBanks[bank]))
            continue;
        const char* end = name.data() + name.size();
        std::size_t number = 0;
        const auto parsed = std::from_chars(name.data() + registerBanks[bank].size(), end, number);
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
    const Widths widths = widthsOf(parts, operands);
    for (std::size_t i = 0, source = 0; i < operands.size(); ++i) {
        const std::string& operand = operands[i];
        if (i < destinations) {
            addRegisters(operand, widths.result, use.writes);
            continue;
        }
        const bool isAddress = contains(operand, "[");
        addRegisters(operand, !isAddress && source < widths.sources.size() ? widths.sources.at(source) : 1, use.reads);
        source += !isAddress || contains(operand, "c[0x") ? 1 : 0;
    }
    return use;
}

} // namespace wg
