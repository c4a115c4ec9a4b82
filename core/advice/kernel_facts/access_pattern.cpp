#include "core/advice/kernel_facts/access_pattern.h"

namespace wg {
namespace {

class PatternCounter {
public:
    void addGlobal(std::uint32_t instruction, double share, std::uint32_t bytes, const WarpAddresses& addresses)
    {
        const double distinct = addresses.distinct() / 32.0;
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
    AccessPattern m_pattern;
    double m_known = 0;
    double m_needed = 0;
    double m_touched = 0;
    double m_mostWasted = 0;
    double m_mostRepeated = 0;
};

} // namespace

AccessPattern accessPattern(const FunctionCode& code, const InstructionMix& mix, const ShapeRecord& shape)
{
    const auto all = warpAddresses(code, {shape.blockX, shape.blockY, shape.blockZ});
    PatternCounter counter;
    for (std::uint32_t i = 0; i < all.size(); ++i) {
        const std::optional<WarpAddresses>& addresses = all[i];
        const std::string& text = code.instructions[i].text;
        if (operationOf(text) == Operation::Shared)
            counter.addShared(i, mix.shares[i], accessBytes(text), addresses);
        else if (addresses)
            counter.addGlobal(i, mix.shares[i], accessBytes(text), *addresses);
    }
    return counter.finish(mix[Operation::GlobalLoad].issued + mix[Operation::GlobalStore].issued);
}

} // namespace wg
