#include "core/advice/kernel_facts/access_pattern.h"

#include <map>
#include <ranges>

namespace wg {
namespace {

/// Among the lanes that have a thread. In a block of under 32 threads, the others only repeat their addresses.
double distinctShare(const WarpAddresses& addresses, const ShapeRecord& shape)
{
    const double threads = std::clamp(1.0 * shape.blockX * shape.blockY * shape.blockZ, 1.0, 32.0);
    return std::min(addresses.distinct() / threads, 1.0);
}

class PatternCounter {
public:
    explicit PatternCounter(const ShapeRecord& shape) : m_shape(shape) {}

    void addGlobal(std::uint32_t instruction, double share, std::uint32_t bytes, const WarpAddresses& addresses)
    {
        const double distinct = distinctShare(addresses, m_shape);
        const double needed = share * std::max(distinct * bytes, 1.0);
        const double touched = needed / addresses.efficiency(bytes);
        m_known += share;
        m_needed += needed;
        m_touched += touched;
        m_pattern.repeatedBytes += share * bytes * (1 - distinct);
        if (touched - needed > m_mostWasted) {
            m_mostWasted = touched - needed;
            m_pattern.worst = instruction;
            m_pattern.ofWorst = addresses;
        }
    }

    void addShared(std::uint32_t instruction, double share, std::uint32_t bytes,
                   const std::optional<WarpAddresses>& addresses)
    {
        // A pass gives 128 distinct bytes, and at most 8 to a thread.
        m_pattern.neededPasses +=
            share * std::max({(addresses ? addresses->distinct() : 32) * bytes / 128.0, bytes / 8.0, 1.0});
        const double repeated = addresses && !addresses->strideIsGuessed ? share * addresses->repeatedPasses(bytes) : 0;
        m_pattern.repeatedPasses += repeated;
        if (repeated > m_mostRepeated) {
            m_mostRepeated = repeated;
            m_pattern.worstConflict = instruction;
        }
    }

    AccessPattern finish(double globalShare)
    {
        m_pattern.known = globalShare > 0 ? m_known / globalShare : 0;
        m_pattern.efficiency = m_touched > 0 ? m_needed / m_touched : 1;
        return m_pattern;
    }

private:
    const ShapeRecord& m_shape;
    AccessPattern m_pattern;
    double m_known = 0;
    double m_needed = 0;
    double m_touched = 0;
    double m_mostWasted = 0;
    double m_mostRepeated = 0;
};

/// The widest access that a thread can make.
constexpr std::uint32_t widestBytes = 16;

/// Whether the like accesses from the same register fill the gap between two threads, so that one could do for all.
bool isOfRun(const FunctionCode& code, std::uint32_t instruction, std::uint32_t strideBytes)
{
    const std::string& text = code.instructions[instruction].text;
    const ControlFlow::Block& block = code.flow.blockOf(instruction);
    std::uint32_t bytes = 0;
    for (std::uint32_t i = block.begin; i < block.end; ++i) {
        const std::string& other = code.instructions[i].text;
        if (operationOf(other) == operationOf(text) && addressRegister(other) == addressRegister(text))
            bytes += accessBytes(other);
    }
    return strideBytes > accessBytes(text) && strideBytes <= widestBytes && bytes >= strideBytes;
}

/// An unrolled loop and its remainder are one pass over the data. A barrier or shuffle outside them ends it.
void findReloads(const FunctionCode& code, const InstructionMix& mix, std::span<const std::optional<WarpAddresses>> all,
                 const ShapeRecord& shape, AccessPattern& pattern)
{
    struct Pass {
        double bytes = 0;
        std::uint32_t load = 0;
    };
    std::map<std::size_t, std::map<int, Pass>> byArgument;
    int reductions = 0;
    for (std::uint32_t i = 0; i < all.size(); ++i) {
        const std::string& text = code.instructions[i].text;
        const bool isInLoop = code.flow.blockOf(i).loopDepth > 0;
        const std::optional<WarpAddresses>& addresses = all[i];
        if (!isInLoop && (operationOf(text) == Operation::Barrier || splitInstruction(text).opcode == "SHFL"))
            ++reductions;
        if (!isInLoop || !addresses || addresses->argument == 0 || operationOf(text) != Operation::GlobalLoad)
            continue;
        Pass& pass = byArgument[addresses->argument].try_emplace(reductions, Pass{.load = i}).first->second;
        pass.bytes += mix.shares[i] * accessBytes(text) * distinctShare(*addresses, shape);
        pass.load = mix.shares[i] > mix.shares[pass.load] ? i : pass.load;
    }
    for (const auto& [argument, passes] : byArgument) {
        const double first = passes.begin()->second.bytes;
        for (const auto& [reduction, pass] : std::views::drop(passes, 1)) {
            pattern.reloadedBytes += std::min(pass.bytes, first);
            pattern.worstReload = pass.load;
        }
        pattern.firstLoadedBytes += passes.size() > 1 ? first : 0;
    }
}

void useCounts(const Listing& listing, AccessPattern& pattern)
{
    InstructionCounts all;
    InstructionCounts global;
    InstructionCounts mostSectors;
    InstructionCounts mostWavefronts;
    for (std::uint32_t i = 0; i < listing.code->instructions.size(); ++i) {
        const InstructionCounts& counts = listing.instructions[i].cost.counts;
        const Operation operation = operationOf(listing.sass(i));
        all.add(counts);
        if (operation == Operation::GlobalLoad || operation == Operation::GlobalStore) {
            global.add(counts);
            if (counts.excessSectors() > mostSectors.excessSectors())
                std::tie(mostSectors, pattern.worst) = std::pair(counts, i);
        }
        if (counts.excessWavefronts() > mostWavefronts.excessWavefronts())
            std::tie(mostWavefronts, pattern.worstConflict) = std::pair(counts, i);
    }
    if (all.executed == 0)
        return;
    const auto ratio = [](std::uint64_t a, std::uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); };
    pattern.isCounted = true;
    pattern.known = 1;
    pattern.efficiency = global.sectors > 0 ? 1 - ratio(global.excessSectors(), global.sectors) : 1;
    pattern.repeatedPasses = ratio(all.excessWavefronts(), all.executed);
    pattern.neededPasses = ratio(all.wavefronts, all.executed) - pattern.repeatedPasses;
}

} // namespace

AccessPattern accessPattern(const Listing& listing, const InstructionMix& mix, const ShapeRecord& shape)
{
    const FunctionCode& code = *listing.code;
    const auto all = warpAddresses(code, {shape.blockX, shape.blockY, shape.blockZ});
    PatternCounter counter(shape);
    std::optional<std::uint32_t> commonAtomic;
    for (std::uint32_t i = 0; i < all.size(); ++i) {
        const std::optional<WarpAddresses>& addresses = all[i];
        const std::string& text = code.instructions[i].text;
        if (operationOf(text) == Operation::Shared)
            counter.addShared(i, mix.shares[i], accessBytes(text), addresses);
        else if (addresses && operationOf(text) != Operation::GlobalAtomic)
            counter.addGlobal(i, mix.shares[i], accessBytes(text), *addresses);
        else if (addresses && addresses->isConstant && code.flow.blockOf(i).loopDepth == 0 && mix.shares[i] > 0)
            commonAtomic = i;
    }
    AccessPattern pattern = counter.finish(mix[Operation::GlobalLoad].issued + mix[Operation::GlobalStore].issued);
    pattern.commonAtomic = commonAtomic;
    findReloads(code, mix, all, shape, pattern);
    useCounts(listing, pattern);
    if (const std::optional<WarpAddresses>& worst = all[pattern.worst]; worst && pattern.isScattered())
        pattern.worstIsOfRun = !worst->strideIsGuessed && isOfRun(code, pattern.worst, worst->strideBytes());
    return pattern;
}

} // namespace wg
