#pragma once

#include "core/analysis/hotspots/sample_profile.h"
#include "core/code/code_library.h"

namespace wg {

/// Samples that were taken at one instruction and are the fault of another. Both are indices.
struct BlameLink {
    std::uint32_t waiter = 0;
    std::uint32_t cause = 0;
    StallCounts::Count count;
};

/// Where there is more than one possible cause, each gets a part that follows how often it ran. No sample is made or
/// lost: those of a waiter that no link takes are its own fault.
class Blame {
public:
    /// `code` has SASS. `stalls` are by instruction, and all three outlive this.
    Blame(const Run& run, const FunctionCode& code, std::span<const StallCounts> stalls);

    /// In order of waiter.
    std::vector<BlameLink> links() const;

    /// The samples in which this instruction issued, wherever they were reported.
    StallCounts::Count issued(std::uint32_t instruction) const;

    /// How often an instruction ran, in relation to the others. Always positive.
    double frequency(std::uint32_t instruction) const { return m_frequencies[m_code.flow.blockIndexOf(instruction)]; }

private:
    const Run& m_run;
    const FunctionCode& m_code;
    std::span<const StallCounts> m_stalls;
    std::uint32_t m_issueShift;
    std::vector<double> m_frequencies; ///< By block.
};

/// Whole numbers in proportion to the weights, which add up to `count`.
std::vector<StallCounts::Count> divideSamples(const StallCounts::Count& count, std::span<const double> weights);

} // namespace wg
