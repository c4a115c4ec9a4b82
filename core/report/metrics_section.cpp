#include "core/report/sections.h"

namespace wg {

Table metricsSection(const Run& run, const ReportOptions& /*options*/)
{
    Table table{
        .title = "Metrics",
        .columns = {
            {"kernel"}, {"kernel_ids", "Id"}, {"name", "Metric"}, {"value", "Value", Style::Number}, {"unit", "Unit"}}};
    for (const Measurement& measurement : run.measurements) {
        for (const MetricValue& value : measurement.values)
            table.rows.push_back({run[run[measurement.kernel].name], IdList{measurement.kernel.index()},
                                  run[value.metric].name, value.value, run[value.metric].unit});
    }
    return table;
}

} // namespace wg
