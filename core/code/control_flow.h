#pragma once

#include "core/code/instruction.h"

#include <span>
#include <vector>

namespace wg {

/// The basic blocks and loops of one function. Instructions are named by their index.
class ControlFlow {
public:
    struct Block {
        std::uint32_t begin = 0;
        std::uint32_t end = 0;
        std::vector<std::uint32_t> entries; ///< The instructions that can run just before `begin`.
        std::uint32_t loopDepth = 0;
    };

    struct Loop {
        std::uint32_t head = 0;
        std::uint32_t last = 0; ///< The furthest branch back to `head`.
    };

    ControlFlow() = default;
    explicit ControlFlow(std::span<const Instruction> instructions);

    const std::vector<Block>& blocks() const { return m_blocks; }
    std::uint32_t blockIndexOf(std::uint32_t instruction) const { return m_blockOf[instruction]; }
    const Block& blockOf(std::uint32_t instruction) const { return m_blocks[m_blockOf[instruction]]; }

    /// By head. A jump back from code that was only moved out of line is no loop.
    const std::vector<Loop>& loops() const { return m_loops; }

private:
    using Successors = std::vector<std::vector<std::uint32_t>>;

    void findBlocks(std::span<const Instruction> instructions);
    Successors linkBlocks(std::span<const Instruction> instructions);
    void findLoops(const Successors& successors);

    std::vector<Block> m_blocks;
    std::vector<std::uint32_t> m_blockOf;
    std::vector<Loop> m_loops;
};

/// The index of the instruction that a branch or call leads to, if that is among `count` instructions.
std::optional<std::uint32_t> targetIndex(const Instruction& instruction, std::size_t count);

} // namespace wg
