#pragma once

#include "core/store/run.h"

namespace wg {

/// From a send to the end of its receive, or from the last arrival at a collective to a rank that waited for it.
struct RankArrow {
    Event from;
    Event to;
    TimeNs fromNs = 0;
    TimeNs toNs = 0;
};

/// Those of the meetings that end in the range. None if there are more than `most`.
std::vector<RankArrow> rankArrows(const Run& run, TimeRange range, std::size_t most);

} // namespace wg
