#pragma once

#include "core/store/duration_totals.h"

// CUDA calls, NVTX ranges and copies, added up by name. Each list has the most time first.

namespace wg {

struct NamedTotal : DurationTotal {
    std::string name;

    /// The sum of the durations of the work that was launched inside a range. Nothing for one that need not stay
    /// on one thread.
    std::optional<DurationNs> gpuNs;
};

struct NamedTotals {
    std::vector<NamedTotal> rows;
    bool gpuTimeIsEstimate = false; ///< It is scaled up from a sample of 200,000 launches.
};

NamedTotals callTotals(const Run& run, TimeRange range = TimeRange::all());

/// A numbered series, such as "step 1", "step 2", is one row.
NamedTotals rangeTotals(const Run& run, TimeRange range = TimeRange::all());

/// By direction, and by whether the host's memory was pageable. Memsets are a row too.
NamedTotals copyTotals(const Run& run, TimeRange range = TimeRange::all());

} // namespace wg
