#include "core/code/control_flow.h"

#include <algorithm>
#include <map>

namespace wg {
namespace {

using Kind = InstructionKind;

bool leavesBlock(const Instruction& instruction)
{
    return instruction.kind == Kind::Branch || instruction.kind == Kind::IndirectBranch ||
           instruction.kind == Kind::Call || instruction.kind == Kind::Leave;
}

bool fallsThrough(const Instruction& instruction)
{
    return !leavesBlock(instruction) || instruction.conditional || instruction.kind == Kind::Call;
}

} // namespace

std::optional<std::uint32_t> targetIndex(const Instruction& instruction, std::size_t count)
{
    if (!instruction.target || *instruction.target / instructionBytes >= count)
        return std::nullopt;
    return *instruction.target / instructionBytes;
}

ControlFlow::ControlFlow(std::span<const Instruction> instructions)
{
    if (instructions.empty())
        return;
    findBlocks(instructions);
    findLoops(linkBlocks(instructions));
}

void ControlFlow::findBlocks(std::span<const Instruction> instructions)
{
    std::vector<bool> begins(instructions.size() + 1);
    begins[0] = true;
    for (std::size_t i = 0; i < instructions.size(); ++i) {
        if (leavesBlock(instructions[i]))
            begins[i + 1] = true;
        if (const auto target = targetIndex(instructions[i], instructions.size()))
            begins[*target] = true;
    }
    for (std::uint32_t i = 0; i < instructions.size(); ++i) {
        if (begins[i])
            m_blocks.push_back({.begin = i});
        m_blocks.back().end = i + 1;
        m_blockOf.push_back(static_cast<std::uint32_t>(m_blocks.size() - 1));
    }
}

ControlFlow::Successors ControlFlow::linkBlocks(std::span<const Instruction> instructions)
{
    Successors successors(m_blocks.size());
    const auto link = [&](std::uint32_t from, std::uint32_t to) {
        successors[m_blockOf[from]].push_back(m_blockOf[to]);
        m_blocks[m_blockOf[to]].entries.push_back(from);
    };
    for (const Block& block : m_blocks) {
        const std::uint32_t last = block.end - 1;
        const Instruction& instruction = instructions[last];
        if (fallsThrough(instruction) && block.end < instructions.size())
            link(last, block.end);
        // Every function ends in a branch to itself that never runs.
        const auto target = targetIndex(instruction, instructions.size());
        if (target && *target != last && !(*target == block.end && fallsThrough(instruction)))
            link(last, *target);
    }
    // A jump table is not in the code, but its cases follow the indirect branch and have no other way in.
    std::optional<std::uint32_t> indirect;
    for (const Block& block : m_blocks) {
        if (indirect && block.entries.empty())
            link(*indirect, block.begin);
        if (instructions[block.end - 1].kind == Kind::IndirectBranch)
            indirect = block.end - 1;
    }
    return successors;
}

void ControlFlow::findLoops(const Successors& successors)
{
    enum class Visit : std::uint8_t { NotYet, OnPath, Done };
    std::vector<Visit> visits(m_blocks.size());
    std::map<std::uint32_t, std::uint32_t> lastOfHead;
    std::vector<std::pair<std::uint32_t, std::size_t>> path{{0, 0}};
    visits[0] = Visit::OnPath;
    while (!path.empty()) {
        const std::uint32_t block = path.back().first;
        const std::size_t edge = path.back().second++;
        if (edge == successors[block].size()) {
            visits[block] = Visit::Done;
            path.pop_back();
            continue;
        }
        const std::uint32_t next = successors[block][edge];
        if (visits[next] == Visit::NotYet) {
            visits[next] = Visit::OnPath;
            path.emplace_back(next, 0);
        } else if (visits[next] == Visit::OnPath && next <= block) {
            lastOfHead[next] = std::max(lastOfHead[next], block);
        }
    }

    std::vector<int> depthChanges(m_blocks.size() + 1);
    for (const auto& [head, last] : lastOfHead) {
        m_loops.push_back({m_blocks[head].begin, m_blocks[last].end - 1});
        ++depthChanges[head];
        --depthChanges[last + 1];
    }
    int depth = 0;
    for (std::size_t i = 0; i < m_blocks.size(); ++i) {
        depth += depthChanges[i];
        m_blocks[i].loopDepth = static_cast<std::uint32_t>(depth);
    }
}

} // namespace wg
