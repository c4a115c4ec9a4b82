#pragma once

#include "core/analysis/ranks/progress.h"
#include "core/analysis/ranks/rank_table.h"
#include "core/tables/report_context.h"

namespace wg {

/// They refer to `ranks`, and are for its own rows.
Fields<RankRow> rankFields(const RankTable& ranks);
Table ranksTable(ReportContext& context);

Table stragglerTable(ReportContext& context);

const Fields<Reached>& progressFields();
Table progressTable(ReportContext& context);

} // namespace wg
