#include "core/code/stall_causes.h"

#include <algorithm>
#include <utility>

namespace wg {
namespace {

using Kind = InstructionKind;

// The most instructions that a search looks at.
constexpr std::size_t farBudget = 4096;
constexpr std::size_t nearBudget = 64;

/// No result of fixed latency is awaited for longer than this, matrix instructions apart.
constexpr std::uint32_t longestFixedLatency = 16;

/// Whether the hardware counts a wait for it as a long scoreboard stall.
bool isLong(Kind kind)
{
    return kind == Kind::GlobalMemory || kind == Kind::LocalMemory || kind == Kind::AsyncCopy ||
           kind == Kind::AsyncCommit || kind == Kind::Barrier;
}

struct BarrierWaits {
    unsigned awaited = 0;
    unsigned drained = 0; ///< The part of `awaited` with nothing pending afterwards.
};

/// "DEPBAR.LE SB2, 0x1" waits too, but may leave operations pending.
BarrierWaits barrierWaits(const Instruction& instruction)
{
    BarrierWaits waits{instruction.scheduling.waitMask, instruction.scheduling.waitMask};
    constexpr std::string_view opening = "DEPBAR.LE SB";
    if (const std::size_t at = instruction.text.find(opening); at != std::string::npos) {
        const std::string_view rest = std::string_view(instruction.text).substr(at + opening.size());
        if (!rest.empty() && rest[0] >= '0' && rest[0] < '0' + Scheduling::barrierCount) {
            const unsigned barrier = 1U << (rest[0] - '0');
            waits.awaited |= barrier;
            waits.drained |= rest.substr(1).starts_with(", 0x0") && !instruction.conditional ? barrier : 0;
        }
    }
    return waits;
}

} // namespace

CauseFinder::CauseFinder(std::span<const Instruction> instructions, const ControlFlow& flow)
    : m_instructions(instructions), m_flow(flow), m_lastWalk(instructions.size())
{}

const RegisterUse& CauseFinder::registersOf(std::uint32_t instruction)
{
    const auto [known, isNew] = m_registers.try_emplace(instruction);
    if (isNew)
        known->second = registerUse(m_instructions[instruction].text);
    return known->second;
}

template <class Visitor>
void CauseFinder::walkBack(std::uint32_t start, std::size_t budget, const Visitor& goOn)
{
    // Breadth first, so that the budget goes to what is nearest.
    const std::uint32_t walk = ++m_walks;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> queue{{start, 0}};
    for (std::size_t head = 0; head < queue.size(); ++head) {
        const std::uint32_t from = queue[head].first;
        const std::uint32_t cycles = queue[head].second;
        const std::uint32_t previous = from - 1;
        const ControlFlow::Block& block = m_flow.blockOf(from);
        for (const std::uint32_t index : from == block.begin ? std::span(block.entries) : std::span(&previous, 1)) {
            if (budget-- == 0)
                return;
            if (std::exchange(m_lastWalk[index], walk) == walk)
                continue;
            const std::uint32_t distance = cycles + m_instructions[index].scheduling.stallCycles;
            if (goOn(index, distance))
                queue.emplace_back(index, distance);
        }
    }
}

std::vector<Cause> CauseFinder::scoreboardCauses(std::uint32_t waiter, bool wantLong)
{
    const unsigned awaited = barrierWaits(m_instructions[waiter]).awaited;
    const RegisterSet reads = registersOf(waiter).reads;
    std::vector<Cause> causes;
    for (std::uint8_t barrier = 0; barrier < Scheduling::barrierCount; ++barrier) {
        if ((awaited >> barrier & 1) == 0)
            continue;
        walkBack(waiter, farBudget, [&](std::uint32_t index, std::uint32_t) {
            const Instruction& earlier = m_instructions[index];
            const Scheduling& scheduling = earlier.scheduling;
            // Loads return in order, so the compiler may give a barrier only to the last of several.
            const bool covered = scheduling.writeBarrier == Scheduling::noBarrier &&
                                 (isLong(earlier.kind) || earlier.kind == Kind::SharedMemory) &&
                                 (registersOf(index).writes & reads).any();
            if (scheduling.writeBarrier == barrier || covered)
                causes.push_back({index});
            else if (scheduling.readBarrier == barrier)
                causes.push_back({index, true});
            return (barrierWaits(earlier).drained >> barrier & 1) == 0;
        });
    }
    const auto fits = [&](const Cause& cause) { return isLong(m_instructions[cause.instruction].kind) == wantLong; };
    if (std::ranges::any_of(causes, fits))
        std::erase_if(causes, [&](const Cause& cause) { return !fits(cause); });
    return committedCopies(causes);
}

/// Puts in place of each commit the asynchronous copies that it stands for.
std::vector<Cause> CauseFinder::committedCopies(const std::vector<Cause>& causes)
{
    std::vector<Cause> result;
    std::size_t commitsLeft = 16;
    for (const Cause& cause : causes) {
        const std::size_t before = result.size();
        if (m_instructions[cause.instruction].kind == Kind::AsyncCommit && commitsLeft > 0) {
            --commitsLeft;
            walkBack(cause.instruction, farBudget, [&](std::uint32_t index, std::uint32_t) {
                if (m_instructions[index].kind == Kind::AsyncCopy)
                    result.push_back({index});
                return m_instructions[index].kind != Kind::AsyncCommit;
            });
        }
        if (result.size() == before)
            result.push_back(cause);
    }
    return result;
}

std::vector<Cause> CauseFinder::fixedLatencyCauses(std::uint32_t waiter)
{
    const RegisterSet reads = registersOf(waiter).reads;
    std::vector<Cause> causes;
    walkBack(waiter, nearBudget, [&](std::uint32_t index, std::uint32_t cycles) {
        const Instruction& earlier = m_instructions[index];
        const bool produces =
            earlier.scheduling.writeBarrier == Scheduling::noBarrier && (registersOf(index).writes & reads).any();
        if (produces && (cycles <= longestFixedLatency || earlier.kind == Kind::Tensor))
            causes.push_back({index});
        return !produces && cycles <= 2 * longestFixedLatency;
    });
    // With no operand on its way, the warp only sits out the cycles that the last instruction asked for.
    if (causes.empty()) {
        walkBack(waiter, nearBudget, [&](std::uint32_t index, std::uint32_t) {
            causes.push_back({index});
            return false;
        });
    }
    return causes;
}

std::vector<Cause> CauseFinder::lastStores(std::uint32_t waiter)
{
    // The sample names the instruction after the exit, to which control need not lead.
    const bool afterExit = waiter > 0 && m_instructions[waiter - 1].kind == Kind::Leave;
    std::vector<Cause> causes;
    walkBack(afterExit ? waiter - 1 : waiter, farBudget, [&](std::uint32_t index, std::uint32_t) {
        const Instruction& earlier = m_instructions[index];
        const bool stores = (earlier.kind == Kind::GlobalMemory || earlier.kind == Kind::LocalMemory) &&
                            registersOf(index).writes.none();
        if (stores)
            causes.push_back({index});
        return !stores || earlier.conditional;
    });
    return causes;
}

/// The closest instructions of these kinds: one, or several that are equally close on different paths.
std::vector<Cause> CauseFinder::nearest(std::uint32_t waiter, std::initializer_list<Kind> kinds, std::size_t budget)
{
    std::vector<Cause> causes;
    walkBack(waiter, budget, [&](std::uint32_t index, std::uint32_t) {
        if (std::ranges::find(kinds, m_instructions[index].kind) != kinds.end())
            causes.push_back({index});
        return causes.empty();
    });
    return causes;
}

std::vector<Cause> CauseFinder::causesOf(std::uint32_t waiter, Dependency dependency)
{
    std::vector<Cause> causes;
    switch (dependency) {
    case Dependency::None:
        break;
    case Dependency::LongScoreboard:
    case Dependency::ShortScoreboard:
        causes = scoreboardCauses(waiter, dependency == Dependency::LongScoreboard);
        break;
    case Dependency::FixedLatency:
        causes = fixedLatencyCauses(waiter);
        break;
    case Dependency::Barrier:
        causes = nearest(waiter, {Kind::Barrier}, nearBudget);
        break;
    case Dependency::Fence:
        causes = nearest(waiter, {Kind::Fence}, nearBudget);
        break;
    case Dependency::Sleep:
        causes = nearest(waiter, {Kind::Sleep}, nearBudget);
        break;
    case Dependency::Branch:
        causes = nearest(waiter, {Kind::Branch, Kind::IndirectBranch, Kind::Call, Kind::Leave, Kind::Converge}, 4);
        break;
    case Dependency::Stores:
        causes = lastStores(waiter);
        break;
    case Dependency::Tensor:
        causes = nearest(waiter, {Kind::Tensor}, farBudget);
        break;
    }
    std::ranges::sort(causes, {}, [](const Cause& cause) { return std::pair(cause.instruction, cause.onlyReads); });
    causes.erase(std::ranges::unique(causes, {}, &Cause::instruction).begin(), causes.end());
    return causes;
}

} // namespace wg
