#pragma once

#include "core/analysis/screen/time_columns.h"
#include "core/store/run.h"

// Rows of events reduced to what a screen can show. Every cost here follows the number of columns, not of events.

namespace wg {

/// The events in one column that are too short to tell apart.
struct DensityColumn {
    float busy = 0; ///< The share of the column that they fill.
    float longestNs = -1;
    TypeId longest; ///< None if the column is empty.
};

struct Density {
    /// An event of at least this many columns stands alone, and no gap as long is blurred.
    static constexpr int resolution = 3;

    std::vector<DensityColumn> columns;
    std::vector<Event> wide; ///< They are not in `columns`.
};

Density densityOf(const Row& row, const TimeColumns& columns);

/// Several rows in one, with every event in the columns. Overlapping work adds up, to at most a full column.
std::vector<DensityColumn> mergedDensity(std::span<const Row* const> rows, const TimeColumns& columns);

/// The event in progress at `time` if it is longer than `near`, or else the longest one that touches `near`.
std::optional<Event> eventNear(const Row& row, TimeNs time, TimeRange near);

} // namespace wg
