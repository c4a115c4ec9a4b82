#pragma once

#include "core/analysis/time/event_totals.h"
#include "core/tables/report_context.h"

namespace wg {

const Fields<NamedTotal>& callFields();
Table callsTable(ReportContext& context);

const Fields<NamedTotal>& rangeFields();
Table rangesTable(ReportContext& context);

const Fields<NamedTotal>& copyFields();
Table copiesTable(ReportContext& context);

} // namespace wg
