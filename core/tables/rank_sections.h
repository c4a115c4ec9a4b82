#pragma once

#include "core/analysis/ranks/rank_table.h"
#include "core/tables/table.h"

namespace wg {

Table ranksSection(const Run& run, const RankTable& ranks);

/// One row, for a run with several ranks.
Table stragglerSection(const Run& run, const RankTable& ranks);

} // namespace wg
