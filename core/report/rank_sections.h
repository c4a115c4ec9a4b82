#pragma once

#include "core/analysis/rank_table.h"
#include "core/report/table.h"

namespace wg {

Table ranksSection(const Run& run, const RankTable& ranks);

/// One row, for a run with several ranks.
Table stragglerSection(const Run& run, const RankTable& ranks);

} // namespace wg
