#include "core/code/live_registers.h"

#include "core/code/register_use.h"

#include <map>
#include <utility>

namespace wg {
namespace {

using General = std::bitset<256>;

constexpr std::size_t stackPointer = 1;

/// Each pass carries a value once around the loops of one depth. A file could nest them without end.
constexpr int mostPasses = 32;

struct Effect {
    General reads;
    General writes;
    bool isConditional = false; ///< The old values may live on.

    General before(const General& after) const { return reads | (isConditional ? after : after & ~writes); }
};

Effect effectOf(const Instruction& instruction)
{
    const RegisterUse use = registerUse(instruction.text);
    Effect effect{.isConditional = instruction.text.starts_with('@')};
    for (std::size_t i = 0; i < effect.reads.size(); ++i) {
        effect.reads[i] = use.reads[i];
        effect.writes[i] = use.writes[i];
    }
    return effect;
}

/// The way into a block from an earlier one, and the registers that can carry a value along it.
struct Way {
    std::uint32_t from = 0;
    General carries = ~General();
};

/// A routine of the compiler's own, such as a division. It ends at its first return.
struct Routine {
    std::uint32_t last = 0;
    Effect effect;
};

std::map<std::uint32_t, Routine> routinesOf(std::span<const Instruction> instructions,
                                            const std::vector<Effect>& effects)
{
    std::map<std::uint32_t, Routine> routines;
    for (const Instruction& instruction : instructions) {
        if (const auto target = targetIndex(instruction, instructions.size());
            target && instruction.kind == InstructionKind::Call)
            routines[*target];
    }
    std::optional<Routine> rest; // From here to the next return.
    for (auto i = static_cast<std::uint32_t>(instructions.size()); i-- > 0 && !routines.empty();) {
        if (instructions[i].kind == InstructionKind::Leave && !instructions[i].conditional)
            rest = Routine{i};
        if (!rest)
            continue;
        rest->effect.reads = effects[i].reads | (rest->effect.reads & ~effects[i].writes);
        rest->effect.writes |= effects[i].writes;
        if (routines.contains(i))
            routines[i] = *rest;
    }
    return routines;
}

/// By block. A routine's results come through its return, and all else passes its call by, so that one caller's
/// registers do not count at another's.
std::vector<std::vector<Way>> waysInto(std::span<const Instruction> instructions, const ControlFlow& flow,
                                       const std::vector<Effect>& effects)
{
    const std::map<std::uint32_t, Routine> routines = routinesOf(instructions, effects);
    std::vector<std::vector<Way>> ways;
    for (const ControlFlow::Block& block : flow.blocks()) {
        std::vector<Way>& into = ways.emplace_back();
        for (const std::uint32_t entry : block.entries) {
            const Instruction& from = instructions[entry];
            const auto target =
                from.kind == InstructionKind::Call ? targetIndex(from, instructions.size()) : std::nullopt;
            if (!target) {
                into.push_back({flow.blockIndexOf(entry)});
            } else if (const Routine& routine = routines.at(*target); *target == block.begin) {
                into.push_back({flow.blockIndexOf(entry), routine.effect.reads});
            } else {
                into.push_back({flow.blockIndexOf(entry), from.conditional ? ~General() : ~routine.effect.writes});
                into.push_back({flow.blockIndexOf(routine.last), routine.effect.writes});
            }
        }
    }
    return ways;
}

} // namespace

std::vector<std::uint16_t> liveRegisters(std::span<const Instruction> instructions, const ControlFlow& flow)
{
    const std::vector<ControlFlow::Block>& blocks = flow.blocks();
    std::vector<Effect> effects;
    effects.reserve(instructions.size());
    for (const Instruction& instruction : instructions)
        effects.push_back(effectOf(instruction));

    const std::vector<std::vector<Way>> ways = waysInto(instructions, flow, effects);

    // What may be read later, and what may have been written before: a register is live where both hold.
    std::vector<General> neededAfter(blocks.size());
    std::vector<General> writtenBefore(blocks.size());
    std::vector<General> writtenAfter(blocks.size());
    bool hasChanged = true;
    const auto widen = [&](General& set, const General& more) {
        hasChanged = hasChanged || (more & ~set).any();
        set |= more;
    };
    for (int pass = 0; pass < mostPasses && std::exchange(hasChanged, false); ++pass) {
        for (std::size_t index = blocks.size(); index-- > 0;) {
            General needed = neededAfter[index];
            for (std::uint32_t i = blocks[index].end; i-- > blocks[index].begin;)
                needed = effects[i].before(needed);
            for (const Way& way : ways[index])
                widen(neededAfter[way.from], needed & way.carries);
        }
        for (std::size_t index = 0; index < blocks.size(); ++index) {
            for (const Way& way : ways[index])
                writtenBefore[index] |= writtenAfter[way.from] & way.carries;
            General written = writtenBefore[index];
            for (std::uint32_t i = blocks[index].begin; i < blocks[index].end; ++i)
                written |= effects[i].writes;
            widen(writtenAfter[index], written);
        }
    }

    std::vector<std::uint16_t> counts(instructions.size());
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        const ControlFlow::Block& block = blocks[index];
        std::vector<General> needed(block.end - block.begin + 1, neededAfter[index]);
        for (std::uint32_t i = block.end; i-- > block.begin;)
            needed[i - block.begin] = effects[i].before(needed[i - block.begin + 1]);
        General written = writtenBefore[index];
        for (std::uint32_t i = block.begin; i < block.end; ++i) {
            General live = (needed[i - block.begin] & written) | effects[i].writes;
            counts[i] = static_cast<std::uint16_t>(live.set(stackPointer).count());
            written |= effects[i].writes;
        }
    }
    return counts;
}

} // namespace wg
