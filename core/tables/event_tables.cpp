#include "core/tables/event_tables.h"

namespace wg {
namespace {

Fields<NamedTotal> totalFields(const char* title, const char* totalHelp, const Fields<NamedTotal>& more = {})
{
    Fields<NamedTotal> fields{
        {{"name", title}, &NamedTotal::name},
        {{"count", "Count", Style::Count}, &NamedTotal::count},
        {{"total_ns", "Total", Style::Duration, totalHelp}, &NamedTotal::totalNs},
        {{"median_ns", "Median", Style::Duration, "Estimated above a million events."}, &NamedTotal::medianNs},
        {{"max_ns", "Max", Style::Duration, "The longest one."}, &NamedTotal::maxNs}};
    fields.insert(fields.end(), more.begin(), more.end());
    return fields;
}

/// No GPU makes a copy of 0 bytes, so that stands for a trace that does not give sizes.
Cell bytesOf(const NamedTotal& row)
{
    return row.bytes > 0 ? integer(row.bytes) : Cell();
}

Cell rateOf(const NamedTotal& row)
{
    return row.bytes > 0 && row.totalNs > 0
               ? Cell(1e9 * static_cast<double>(row.bytes) / static_cast<double>(row.totalNs))
               : Cell();
}

} // namespace

const Fields<NamedTotal>& callFields()
{
    static const Fields<NamedTotal> fields = totalFields("Call", "The host's time inside it, waiting included.");
    return fields;
}

Table callsTable(ReportContext& context)
{
    return tabulate("CUDA calls", callFields(), context.run, callTotals(context.run).rows, context.options.top);
}

const Fields<NamedTotal>& rangeFields()
{
    static const Fields<NamedTotal> fields = totalFields(
        "Range", "The host's time inside it.",
        {{{"gpu_ns", "GPU time", Style::Duration,
           "The sum of the durations of the work that was launched inside it. Estimated above 200,000 launches."},
          &NamedTotal::gpuNs}});
    return fields;
}

Table rangesTable(ReportContext& context)
{
    const NamedTotals totals = rangeTotals(context.run);
    Table table = tabulate("NVTX ranges", rangeFields(), context.run, totals.rows, context.options.top);
    table.note = totals.gpuTimeIsEstimate ? "GPU times are estimated from a sample of the launches." : "";
    return table;
}

const Fields<NamedTotal>& copyFields()
{
    static const Fields<NamedTotal> fields =
        totalFields("Kind", "The sum of their durations on the GPU.",
                    {{{"bytes", "Size", Style::Bytes, "Of all of them together."}, bytesOf},
                     {{"bytes_per_second", "Rate", Style::Bandwidth, "Their size over their time."}, rateOf}});
    return fields;
}

Table copiesTable(ReportContext& context)
{
    return tabulate("Copies", copyFields(), context.run, copyTotals(context.run).rows, context.options.top);
}

} // namespace wg
