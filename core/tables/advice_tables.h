#pragma once

#include "core/advice/advice.h"
#include "core/tables/report_context.h"

namespace wg {

Table adviceTable(ReportContext& context);

const Fields<KernelVerdict>& classFields();
Table classesTable(ReportContext& context);

} // namespace wg
