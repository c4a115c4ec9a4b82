#pragma once

#include "core/tables/report_context.h"

namespace wg {

Table metricsTable(ReportContext& context);
Table replaysTable(ReportContext& context);
Table rooflineTable(ReportContext& context);
Table tensorKernelsTable(ReportContext& context);

} // namespace wg
