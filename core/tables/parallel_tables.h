#pragma once

#include "core/analysis/ranks/communication_totals.h"
#include "core/analysis/time/cpu_threads.h"
#include "core/tables/report_context.h"

namespace wg {

Cell communicatorCell(std::int64_t id);

const Fields<CollectiveTotal>& collectiveFields();
Table collectivesTable(ReportContext& context);

const Fields<MpiTotal>& mpiFields();
Table mpiTable(ReportContext& context);

const Fields<RankTotal>& openMpFields();
Table openMpTable(ReportContext& context);

const Fields<CpuThread>& cpuFields();
Table cpuTable(ReportContext& context);

} // namespace wg
