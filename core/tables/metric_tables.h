#pragma once

#include "core/tables/report_context.h"

namespace wg {

Table metricsTable(ReportContext& context);
Table replaysTable(ReportContext& context);

} // namespace wg
