#include "core/tables/operator_tables.h"

#include "core/analysis/operators/operator_totals.h"
#include "core/base/units.h"
#include "core/store/type_sums.h"
#include "core/tables/fields.h"

namespace wg {
namespace {

Cell whole(std::optional<double> count)
{
    constexpr double largest = 9e18;
    return !count || !std::isfinite(*count) ? Cell() : *count < largest ? integer(*count) : Cell(*count);
}

Cell perSecond(std::optional<double> count, const OperatorTotal& row)
{
    const double rate = 1e9 * count.value_or(NAN) / static_cast<double>(row.gpuNs);
    return std::isfinite(rate) ? Cell(rate) : Cell();
}

} // namespace

Table operatorsTable(ReportContext& context)
{
    using Total = OperatorTotal;
    const OperatorTotals totals = operatorTotals(context.run);
    const auto shareOf = [&](DurationNs ns) {
        return static_cast<double>(ns) / static_cast<double>(std::max<DurationNs>(totals.allGpuNs, 1));
    };
    const Fields<Total> fields{
        {{"name", "Operator"}, [](const Total& row) { return row.inputs.name; }},
        {{"count", "Calls", Style::Count}, &Total::count},
        {{"gpu_ns", "GPU time", Style::Duration, "Of the work that it launched itself."}, &Total::gpuNs},
        {{"share", "Share", Style::Share, "Of all GPU work."}, [&](const Total& row) { return shareOf(row.gpuNs); }},
        {{"flops"}, [](const Total& row) { return whole(row.work.flops); }},
        {{"bytes"}, [](const Total& row) { return whole(row.work.bytes); }},
        {{"flops_per_second", "FLOP/s", Style::Number,
          "From the shapes of a matrix product, a convolution or attention."},
         [](const Total& row) { return perSecond(row.work.flops, row); }},
        {{"bytes_per_second", "Data a second", Style::Bytes,
          "If each input is read once, and the result written once."},
         [](const Total& row) { return perSecond(row.work.bytes, row); }},
        {{"shapes", "Shapes"}, [](const Total& row) { return textOrNull(std::string(row.inputs.shapes)); }},
        {{"dtypes"}, [](const Total& row) { return textOrNull(std::string(row.inputs.dtypes)); }},
        {{"file"},
         [](const Run& run, const Total& row) { return row.place.valid() ? Cell(run[row.place].file) : Cell(); }},
        {{"line"},
         [](const Run& run, const Total& row) { return row.place.valid() ? integer(run[row.place].line) : Cell(); }}};
    Table table = tabulate("Operators", fields, context.run, totals.rows, context.options.top);
    DurationNs namedNs = 0;
    for (const Total& row : totals.rows)
        accumulate(namedNs, row.gpuNs);
    if (totals.rows.empty())
        table.note = "No GPU work has an operator. They come from a trace of torch.profiler, or from a program that "
                     "uses emit_nvtx.";
    else if (shareOf(namedNs) < 0.99)
        table.note = formatPercent(1 - shareOf(namedNs)) +
                     " of the GPU time was launched outside any operator, or before the trace began.";
    return table;
}

} // namespace wg
