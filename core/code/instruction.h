#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wg {

/// From Volta on, every instruction has this size.
constexpr std::uint32_t instructionBytes = 16;

/// What an instruction does, as far as blame and colouring care.
enum class InstructionKind : std::uint8_t {
    Other,
    GlobalMemory, ///< With generic, texture and surface accesses: all that takes the L1 cache's path.
    LocalMemory,  ///< A spill, or an array that cannot stay in registers.
    AsyncCopy,
    AsyncCommit, ///< Sets the scoreboard barrier on behalf of the copies before it.
    SharedMemory,
    Tensor,
    Barrier,
    Fence,
    Sleep,
    Branch,
    IndirectBranch,
    Call,
    Leave, ///< An exit or a return.
    Converge,
};

/// The compiler's orders to the warp scheduler, which are encoded in each instruction. One of variable latency raises
/// one of six scoreboard barriers until it is done, and whatever needs it to be done names that barrier in its mask.
struct Scheduling {
    static constexpr std::uint8_t barrierCount = 6;
    static constexpr std::uint8_t noBarrier = 7;

    std::uint8_t stallCycles = 0;          ///< Before the next instruction may issue.
    std::uint8_t writeBarrier = noBarrier; ///< Raised until the result is written.
    std::uint8_t readBarrier = noBarrier;  ///< Raised until the operands are read.
    std::uint8_t waitMask = 0;
};

/// `encoding` has instructionBytes bytes.
Scheduling decodeScheduling(std::string_view encoding);

struct Instruction {
    std::string text; ///< "@P0 BRA 0x260". Empty if it was not disassembled.
    InstructionKind kind = InstructionKind::Other;
    bool conditional = false;
    std::optional<std::uint32_t> target; ///< Of a branch or call inside the function, as an offset.
    Scheduling scheduling;
};

/// The parts of an instruction's text, as views into it.
struct InstructionParts {
    std::string_view guard;     ///< "@!P0", or empty.
    std::string_view opcode;    ///< "LDG"
    std::string_view modifiers; ///< ".E.64"
    std::string_view operands;
};

InstructionParts splitInstruction(std::string_view text);

/// "R2.64" of "LDG.E R4, desc[UR4][R2.64+0x8]".
std::string_view addressRegister(std::string_view text);

struct OpcodeFacts {
    std::string_view opcode;
    InstructionKind kind = InstructionKind::Other;
    std::string_view meaning; ///< Empty for an opcode that is not in the table.
};

OpcodeFacts opcodeFacts(std::string_view opcode);

} // namespace wg
