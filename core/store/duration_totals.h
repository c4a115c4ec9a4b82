#pragma once

#include "core/store/run.h"

namespace wg {

struct DurationTotal {
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    DurationNs minNs = 0;
    DurationNs medianNs = 0;
    DurationNs maxNs = 0;
    std::uint64_t bytes = 0;
};

enum class Medians : std::uint8_t {
    Exact, ///< Reads every event in the range.
    Quick, ///< Exact up to a million events; above that, the weighted median of the blocks' medians.
};

struct DurationTotals {
    std::vector<DurationTotal> groups;
    bool mediansAreExact = true;
};

constexpr std::uint32_t noGroup = UINT32_MAX;

/// Adds up the events that start in `range`. `groupOf` gives each TypeId's group, or noGroup to leave it out.
DurationTotals durationTotals(const Run& run, TimeRange range, std::span<const std::uint32_t> groupOf,
                              std::size_t groups, Medians medians);

} // namespace wg
