#pragma once

#include "core/analysis/kernels/kernel_table.h"
#include "core/tables/report_context.h"

namespace wg {

/// For the rows of kernelTotals().
const Fields<KernelRow>& kernelTotalFields();
Table kernelTotalsTable(ReportContext& context);

/// For the rows of kernelTable(), one a variant.
const Fields<KernelRow>& kernelFields();
Table kernelsTable(ReportContext& context);

} // namespace wg
