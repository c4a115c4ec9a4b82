#pragma once

#include "core/code/control_flow.h"
#include "core/code/register_use.h"

#include <unordered_map>

// A PC sample names the instruction that a warp is about to issue. What holds it up is usually an earlier one.

namespace wg {

/// How a stall reason points back to its cause.
enum class Dependency : std::uint8_t {
    None, ///< The instruction itself cannot issue, as when its pipe or queue is full.
    LongScoreboard,
    ShortScoreboard,
    FixedLatency,
    Barrier,
    Fence,
    Sleep,
    Branch,
    Tensor,
    Stores, ///< The warp has exited, and its writes have not yet landed.
};

struct Cause {
    std::uint32_t instruction = 0;
    bool onlyReads = false; ///< The wait is for it to read its operands, which ends long before it has a result.
};

/// Walks back through the control flow. Each search is bounded, so its cost does not grow with the function.
class CauseFinder {
public:
    CauseFinder(std::span<const Instruction> instructions, const ControlFlow& flow);

    /// All that the instruction can be waiting for, in order of address; none if it is its own cause.
    std::vector<Cause> causesOf(std::uint32_t waiter, Dependency dependency);

private:
    /// Calls `goOn(instruction, cyclesBetween)` once for each one before `start`, along each path until it says no.
    template <class Visitor>
    void walkBack(std::uint32_t start, std::size_t budget, const Visitor& goOn);

    /// Parsed once, since the walks from neighbouring instructions meet the same ones.
    const RegisterUse& registersOf(std::uint32_t instruction);

    std::vector<Cause> scoreboardCauses(std::uint32_t waiter, bool wantLong);
    std::vector<Cause> committedCopies(const std::vector<Cause>& causes);
    std::vector<Cause> fixedLatencyCauses(std::uint32_t waiter);
    std::vector<Cause> lastStores(std::uint32_t waiter);
    std::vector<Cause> nearest(std::uint32_t waiter, std::initializer_list<InstructionKind> kinds, std::size_t budget);

    std::span<const Instruction> m_instructions;
    const ControlFlow& m_flow;
    std::vector<std::uint32_t> m_lastWalk; ///< For each instruction, the number of the last walk that saw it.
    std::uint32_t m_walks = 0;
    std::unordered_map<std::uint32_t, RegisterUse> m_registers;
};

} // namespace wg
