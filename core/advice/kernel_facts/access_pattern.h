#pragma once

#include "core/advice/kernel_facts/instruction_mix.h"
#include "core/code/warp_addresses.h"

namespace wg {

constexpr double poorSectorEfficiency = 0.6;

/// How a function's warps address memory, from instruction counts or else from its code. Each access is weighed by how
/// often it ran.
struct AccessPattern {
    bool isCounted = false;
    double known = 0;        ///< The share of the global accesses whose addresses the code shows.
    double efficiency = 1;   ///< Of those: the sectors needed over the sectors touched.
    std::uint32_t worst = 0; ///< The instruction that wastes the most.
    WarpAddresses ofWorst;
    bool worstIsOfRun = false; ///< Each thread goes through a short run of values, of which that access takes one.

    /// Of InstructionMix::Part::bytes of the global accesses: those that other threads of the warp ask for too.
    double repeatedBytes = 0;

    /// Of those bytes too: what a loop loads from an argument that an earlier loop went through before a reduction,
    /// and what the first of those loops loads.
    double reloadedBytes = 0;
    double firstLoadedBytes = 0;
    std::uint32_t worstReload = 0;

    /// An atomic outside any loop whose address is the same in all blocks.
    std::optional<std::uint32_t> commonAtomic;

    /// Passes through shared memory, averaged over all executed instructions.
    double neededPasses = 0;
    double repeatedPasses = 0;
    std::uint32_t worstConflict = 0;

    bool isScattered() const { return known >= 0.5 && efficiency < poorSectorEfficiency; }
    bool isDense() const { return known >= 0.95 && !isScattered(); }
};

AccessPattern accessPattern(const Listing& listing, const InstructionMix& mix, const ShapeRecord& shape);

} // namespace wg
