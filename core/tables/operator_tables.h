#pragma once

#include "core/tables/report_context.h"
#include "core/tables/table.h"

namespace wg {

Table operatorsTable(ReportContext& context);

} // namespace wg
