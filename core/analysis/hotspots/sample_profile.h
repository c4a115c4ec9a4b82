#pragma once

#include "core/analysis/kernels/kernel_table.h"

namespace wg {

/// PC samples by stall reason.
struct StallCounts {
    struct Count {
        ReasonId reason;
        std::uint64_t samples = 0;
        std::uint64_t notIssued = 0; ///< A part of `samples`.
    };

    std::vector<Count> byReason; ///< Largest first, once sort() has been called.
    std::uint64_t samples = 0;
    std::uint64_t notIssued = 0;

    void add(const Count& count);
    void add(const StallCounts& other);
    /// Takes away what was added before.
    void remove(const Count& count);
    void sort();

    /// The counts of a reason by name, such as "long_scoreboard"; zeros if it has none.
    Count of(const Run& run, std::string_view reason) const;
};

struct PcProfile {
    std::uint32_t pcOffset = 0;
    StallCounts stalls;
};

struct FunctionProfile {
    FunctionId function;
    std::vector<KernelId> kernels; ///< The variants that run this code. None for a device function.
    DurationNs kernelTimeNs = 0;   ///< Of those variants.
    StallCounts stalls;
    std::vector<PcProfile> pcs; ///< By offset.
};

struct SampleProfile {
    std::vector<FunctionProfile> functions; ///< Most kernel time first.
    std::uint64_t samples = 0;
    std::uint64_t dropped = 0;
    TimeRange covered; ///< The drain intervals that were used, which can be wider than the range asked for.
};

/// The functions that have samples anywhere in the run. Others have only instruction counts.
std::vector<FunctionId> sampledFunctions(const Run& run);

/// Adds up the intervals that overlap `range`.
SampleProfile sampleProfile(const Run& run, TimeRange range = TimeRange::all());

} // namespace wg
