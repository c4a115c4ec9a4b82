#include "core/code/warp_addresses.h"

#include "core/base/text.h"
#include "core/code/register_use.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace wg {
namespace {

constexpr std::uint32_t laneCount = 32;
constexpr std::uint32_t sectorBytes = 32;
constexpr std::uint32_t guess = 4096;

/// The general and the uniform registers, which come first in a RegisterSet.
constexpr std::size_t registerCount = 512;

/// The low 32 bits of a register in each thread.
struct Value {
    WarpAddresses at;
    bool isKnown = true;
    bool isGuessed = false;

    static Value uniform(std::uint32_t value, bool isGuessed = false)
    {
        Value result{.isGuessed = isGuessed};
        result.at.lanes.fill(value);
        return result;
    }

    Value varying() const
    {
        Value result = *this;
        result.at.isConstant = false;
        return result;
    }

    bool isUniform() const { return isKnown && at.strideBytes() == 0; }
};

Value combine(const Value& a, const Value& b, const Value& c, const auto& operation)
{
    Value result{.at = {.strideIsGuessed = a.at.strideIsGuessed || b.at.strideIsGuessed || c.at.strideIsGuessed,
                        .isConstant = a.at.isConstant && b.at.isConstant && c.at.isConstant},
                 .isKnown = a.isKnown && b.isKnown && c.isKnown,
                 .isGuessed = a.isGuessed || b.isGuessed || c.isGuessed};
    for (std::size_t i = 0; i < laneCount; ++i)
        result.at.lanes.at(i) = operation(a.at.lanes.at(i), b.at.lanes.at(i), c.at.lanes.at(i));
    return result;
}

Value sum(const Value& a, const Value& b, const Value& c = {})
{
    Value result = combine(a, b, c, [](std::uint32_t x, std::uint32_t y, std::uint32_t z) { return x + y + z; });
    result.at.argument = std::max({a.at.argument, b.at.argument, c.at.argument});
    return result;
}

Value multiplyAdd(const Value& a, const Value& b, const Value& c)
{
    Value result = combine(a, b, c, [](std::uint32_t x, std::uint32_t y, std::uint32_t z) { return x * y + z; });
    result.at.strideIsGuessed |= (a.isGuessed && !b.isUniform()) || (b.isGuessed && !a.isUniform());
    result.at.argument = std::max(c.at.argument, b.isUniform() && b.at.lanes[0] == 1 ? a.at.argument : 0);
    return result;
}

/// Bit `i` of `table` is the result for the inputs whose bits spell `i`.
Value logic(const Value& a, const Value& b, const Value& c, std::uint32_t table)
{
    return combine(a, b, c, [table](std::uint32_t x, std::uint32_t y, std::uint32_t z) {
        std::uint32_t result = 0;
        for (std::uint32_t i = 0; i < 8; ++i)
            result |=
                (table >> i & 1) != 0 ? ((i & 4) != 0 ? x : ~x) & ((i & 2) != 0 ? y : ~y) & ((i & 1) != 0 ? z : ~z) : 0;
        return result;
    });
}

/// Before Hopper, an index into shared memory can be scaled in the access itself: "R2.X4".
std::uint32_t scaleOf(std::string_view term)
{
    return term.ends_with(".X4") ? 4 : term.ends_with(".X8") ? 8 : term.ends_with(".X16") ? 16 : 1;
}

class Warp {
public:
    explicit Warp(const std::array<std::uint32_t, 3>& block) : m_block(block) {}

    /// Places in the pool of values. The first two there are one that is not known, and a guess.
    using Registers = std::array<std::uint32_t, registerCount>;
    Registers registers{};

    /// "desc[UR4][R2.64+0x10]"
    std::optional<WarpAddresses> addressIn(std::string_view operands) const
    {
        const std::size_t open = operands.rfind('[');
        const std::size_t close = operands.rfind(']');
        if (close == std::string_view::npos || open > close)
            return std::nullopt;
        Value address;
        for (const std::string& term : split(operands.substr(open + 1, close - open - 1), '+'))
            address = multiplyAdd(read(term), Value::uniform(scaleOf(term)), address);
        return address.isKnown ? std::optional(address.at) : std::nullopt;
    }

    void execute(std::string_view text)
    {
        const InstructionParts parts = splitInstruction(text);
        std::vector<std::string> operands = split(parts.operands, ',');
        for (std::string& operand : operands)
            operand = std::string(trim(operand));
        std::erase_if(operands, [](const std::string& each) {
            return each.starts_with('P') || each.starts_with("UP") || each.starts_with('!');
        });
        const std::optional<Value> result = compute(parts, operands);

        // Whatever else it writes is the same for all threads if all that it reads is.
        const RegisterUse use = registerUse(text);
        bool isUniform = !contains(parts.operands, "SR_") && !parts.opcode.starts_with("ATOM") && parts.opcode != "LDL";
        for (std::size_t i = 0; i < registerCount && isUniform; ++i)
            isUniform = !use.reads[i] || m_pool[registers.at(i)].isUniform();
        for (std::size_t i = 0; i < registerCount; ++i) {
            if (use.writes[i])
                registers.at(i) = isUniform || parts.opcode == "S2UR" ? 1 : 0;
        }
        if (const auto to = result ? registerIndex(operands[0]) : std::nullopt; result && to && *to < registerCount) {
            registers.at(*to) = static_cast<std::uint32_t>(m_pool.size());
            m_pool.push_back(*result);
        }
    }

private:
    Value threadIndex(char axis) const
    {
        const std::uint32_t x = std::max(m_block[0], 1U);
        const std::uint32_t y = std::max(m_block[1], 1U);
        Value value;
        for (std::uint32_t i = 0; i < laneCount; ++i)
            value.at.lanes.at(i) = axis == 'X' ? i % x : axis == 'Y' ? i / x % y : i / x / y;
        return value.varying();
    }

    Value read(std::string_view operand) const
    {
        const bool isNegated = operand.starts_with('-');
        const Value value = readPlain(operand.substr(isNegated ? 1 : 0));
        return isNegated ? multiplyAdd(value, Value::uniform(~0U), {}) : value;
    }

    Value readPlain(std::string_view operand) const
    {
        if (operand.starts_with("SR_TID."))
            return threadIndex(operand.back());
        if (operand == "SR_LANEID")
            return Warp({laneCount, 1, 1}).threadIndex('X');
        // The block's size comes first among the launch's constants, and from Blackwell on at 0x360.
        constexpr std::array sizes{"c[0x0][0x0]",   "c[0x0][0x4]",   "c[0x0][0x8]",  "c[0x0][RZ]",
                                   "c[0x0][0x360]", "c[0x0][0x364]", "c[0x0][0x368]"};
        if (const auto* size = std::ranges::find(sizes, operand); size != sizes.end())
            return Value::uniform(m_block.at(static_cast<std::size_t>(size - sizes.begin()) % 4 % 3));
        if (operand.starts_with("c[") && !contains(operand, "[R")) {
            Value argument = Value::uniform(guess, true);
            argument.at.argument = std::hash<std::string_view>()(operand);
            return argument;
        }
        const std::string_view name = operand.substr(0, operand.find('.'));
        if (name == "RZ" || name == "URZ")
            return {};
        if (name == "SR_CTAID" || name == "SR_CgaCtaId")
            return Value().varying();
        if (std::uint32_t number = 0;
            name.starts_with("0x") &&
            std::from_chars(name.data() + 2, name.data() + name.size(), number, 16).ec == std::errc())
            return Value::uniform(number);
        const auto index = registerIndex(name);
        return m_pool[index && *index < registerCount ? registers.at(*index) : 0];
    }

    /// Nothing for an operation that is not followed, or that a guess would spoil.
    std::optional<Value> compute(const InstructionParts& parts, const std::vector<std::string>& operands) const
    {
        const std::string_view opcode = parts.opcode.substr(parts.opcode.starts_with('U') ? 1 : 0);
        const auto is = [&](std::string_view name, std::size_t inputs) {
            return opcode == name && operands.size() == inputs + 1;
        };
        const auto in = [&](std::size_t i) { return read(operands[i]); };
        const auto constant = [&](std::size_t i) {
            return operands[i].starts_with("0x") ? std::optional(in(i).at.lanes[0]) : std::nullopt;
        };
        if (is("SHF", 3) && parts.modifiers.starts_with(".R") && parts.modifiers.ends_with("32.HI") && constant(2))
            return combine(in(3), in(2), {}, [](std::uint32_t x, std::uint32_t y, auto) { return x >> (y % 32); });
        if (contains(parts.modifiers, ".HI") || contains(parts.modifiers, ".X"))
            return std::nullopt;
        if (is("MOV", 1) || is("S2R", 1) || is("LDC", 1) || is("LDCU", 1) || (is("S2UR", 1) && in(1).isKnown))
            return in(1);
        if (is("IADD", 2) || is("VIADD", 2))
            return sum(in(1), in(2));
        if (is("IADD3", 3))
            return sum(in(1), in(2), in(3));
        if (is("IMAD", 3))
            return multiplyAdd(in(1), in(2), in(3));
        if (const auto shift = is("LEA", 3) ? constant(3) : std::nullopt)
            return multiplyAdd(in(1), Value::uniform(1U << *shift % 32), in(2));
        if (const auto shift = is("SHF", 3) && parts.modifiers.starts_with(".L") ? constant(2) : std::nullopt)
            return multiplyAdd(in(1), Value::uniform(1U << *shift % 32), {});
        const auto isMask = [&](std::size_t i) { return in(i).isGuessed && in(i).isUniform(); };
        if (const auto table = is("LOP3", 4) ? constant(4) : std::nullopt;
            table && !isMask(1) && !isMask(2) && !isMask(3))
            return logic(in(1), in(2), in(3), *table);
        return std::nullopt;
    }

    std::array<std::uint32_t, 3> m_block;
    std::vector<Value> m_pool{{.isKnown = false}, Value::uniform(guess, true).varying()};
};

} // namespace

double WarpAddresses::efficiency(std::uint32_t accessBytes) const
{
    std::set<std::uint32_t> sectors;
    for (const std::uint32_t address : lanes)
        sectors.insert(address / sectorBytes);
    const std::uint32_t needed = (distinct() * accessBytes + sectorBytes - 1) / sectorBytes;
    return std::min(static_cast<double>(needed) / static_cast<double>(sectors.size()), 1.0);
}

std::uint32_t WarpAddresses::distinct() const
{
    return static_cast<std::uint32_t>(std::set<std::uint32_t>(lanes.begin(), lanes.end()).size());
}

std::uint32_t WarpAddresses::repeatedPasses(std::uint32_t accessBytes) const
{
    constexpr std::uint32_t banks = 32;
    std::set<std::uint32_t> words;
    for (const std::uint32_t address : lanes) {
        for (std::uint32_t offset = 0; offset < accessBytes; offset += 4)
            words.insert((address + offset) / 4);
    }
    std::array<std::uint32_t, banks> inBank{};
    for (const std::uint32_t word : words)
        ++inBank.at(word % banks);
    return std::ranges::max(inBank) - static_cast<std::uint32_t>((words.size() + banks - 1) / banks);
}

std::uint32_t WarpAddresses::strideBytes() const
{
    const auto* next = std::ranges::find_if(lanes, [&](std::uint32_t each) { return each != lanes[0]; });
    return next == lanes.end() ? 0 : std::min(*next - lanes[0], lanes[0] - *next);
}

std::vector<std::optional<WarpAddresses>> warpAddresses(const FunctionCode& code,
                                                        const std::array<std::uint32_t, 3>& block)
{
    constexpr auto accesses = std::to_array<std::string_view>({"LDG", "STG", "LDS", "STS", "RED", "REDG", "ATOMG"});
    std::vector<std::optional<WarpAddresses>> addresses(code.instructions.size());
    Warp warp(block);
    std::vector<Warp::Registers> atEnds;
    for (const ControlFlow::Block& each : code.flow.blocks()) {
        const auto earlier = std::ranges::find_if(each.entries, [&](std::uint32_t i) { return i < each.begin; });
        warp.registers = earlier == each.entries.end() ? Warp::Registers{} : atEnds[code.flow.blockIndexOf(*earlier)];
        for (std::uint32_t i = each.begin; i < each.end; ++i) {
            const InstructionParts parts = splitInstruction(code.instructions[i].text);
            if (std::ranges::count(accesses, parts.opcode) > 0)
                addresses[i] = warp.addressIn(parts.operands);
            warp.execute(code.instructions[i].text);
        }
        atEnds.push_back(warp.registers);
    }
    return addresses;
}

} // namespace wg
