#pragma once

#include "core/tables/report_context.h"

namespace wg {

Table summaryTable(ReportContext& context);
Table noticesTable(ReportContext& context);
Table loadTable(ReportContext& context);

} // namespace wg
