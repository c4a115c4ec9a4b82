#pragma once

#include "core/model/job/job_model.h"

namespace wg {

/// Ranks by steps, for a heat map.
struct RankSteps {
    struct Cell {
        float waitedNs = 0; ///< For another rank, with no compute to hide it.
        float causedNs = 0; ///< The others waited for it.
    };

    /// Each is a step, or several in a long run. A run without steps is cut into equal parts.
    std::vector<TimeRange> columns;
    std::size_t stepsInColumn = 0; ///< 0 for such parts.
    std::size_t ranks = 0;
    std::vector<Cell> cells;

    const Cell& at(std::size_t rank, std::size_t column) const { return cells[rank * columns.size() + column]; }
};

RankSteps rankSteps(const JobModel& job, std::size_t mostColumns);

} // namespace wg
