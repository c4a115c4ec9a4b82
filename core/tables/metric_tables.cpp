#include "core/tables/metric_tables.h"

#include "core/analysis/counters/tensor_reading.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/names/named_metrics.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// The text report lists what was asked for by name or by set, without the counters behind it or the roofline's parts.
bool isShownInText(const Run& run, const MetricInfo& metric)
{
    const auto& asked = run.start.metrics;
    const auto isAsked = [&](const std::string& name) {
        return name == metric.name || metric.name.starts_with(name + '.');
    };
    if (metric.kind == MetricInfo::Kind::Sampled || std::any_of(asked.begin(), asked.end(), isAsked))
        return true;
    const NamedMetric* named = findNamedMetric(metric.name);
    return named && named->sets != "roofline";
}

std::string kernelText(const Run& run, const MetricTable& metrics, const KernelMetrics& kernel,
                       const std::optional<Roofline>& roofs)
{
    const std::string name =
        fmt::format("  {} (kernel {})", printable(run[run[kernel.kernel].shortName]), kernel.kernel.index());
    std::string lines;
    for (std::size_t i = 0; i < metrics.metrics.size(); ++i) {
        const MetricInfo& metric = metrics.metrics[i];
        if (!std::isnan(kernel.values[i]) && isShownInText(run, metric))
            lines += fmt::format("    {:<36} {:>12}\n", printable(metric.name),
                                 printable(formatQuantity(kernel.values[i], metric.unit)));
    }
    for (const Roofline::Point& point : roofs ? roofs->points : std::vector<Roofline::Point>()) {
        if (point.kernel == kernel.kernel)
            lines += fmt::format("    {:<36} {:>12}, {} of its roof\n", "roofline, " + roofs->roofs[point.roof].name,
                                 formatQuantity(point.operationsPerSecond, "FLOP/s"), formatPercent(point.shareOfRoof));
    }
    if (lines.empty())
        return kernel.whyNot.empty() ? "" : name + ": not measured, because " + printable(kernel.whyNot) + '\n';
    const std::optional<SpeedOfLight> speed = speedOfLight(metrics, kernel);
    if (const std::optional<TensorReading> tensor = tensorReading(run, metrics, kernel))
        lines += labelledLine("", tensor->describe());
    if (kernel.launches > 0)
        lines += labelledLine("", describeMeasurement(kernel));
    return name + (speed ? ": " + describeLimit(speed->kind, speed->limit) : "") + '\n' + lines;
}

struct MetricRow {
    KernelId kernel;
    const KernelMetrics* of;
    const MetricInfo* metric;
    double value;

    Cell ifCounted(auto number) const { return metric->kind == MetricInfo::Kind::Sampled ? Cell() : integer(number); }
};

constexpr auto ownId = [](const auto& row) { return IdList{row.kernel.index()}; };

auto ifMeasured(auto get)
{
    return
        [get](const KernelMetrics& kernel) { return kernel.launches > 0 ? toCell(std::invoke(get, kernel)) : Cell(); };
}

} // namespace

Table metricsTable(ReportContext& context)
{
    static const Fields<MetricRow> fields{
        {{"kernel"}, fullKernelName},
        {{"kernel_ids"}, ownId},
        {{"name"}, [](const MetricRow& row) { return row.metric->name; }},
        {{"value"}, [](const MetricRow& row) { return std::isnan(row.value) ? Cell() : row.value; }},
        {{"unit"}, [](const MetricRow& row) { return row.metric->unit; }},
        {{"launches"}, [](const MetricRow& row) { return row.ifCounted(row.of->launches); }},
        {{"passes"}, [](const MetricRow& row) { return row.ifCounted(row.of->passes); }}};
    const Run& run = context.run;
    if (!run.asked("counters") && !run.asked("throughput") && run.measurements.empty())
        return tabulate("Metrics", fields, run, {});
    const MetricTable metrics = metricTable(run);
    const std::optional<Roofline> roofs = roofline(metrics);
    const std::size_t shown = std::min(metrics.kernels.size(), context.options.top.value_or(SIZE_MAX));
    std::vector<MetricRow> rows;
    std::string text;
    for (const KernelMetrics& kernel : std::span(metrics.kernels).first(shown)) {
        for (std::size_t i = 0; i < metrics.metrics.size(); ++i) {
            const MetricInfo& metric = metrics.metrics[i];
            if (!std::isnan(kernel.values[i]) || (metric.kind != MetricInfo::Kind::Sampled && kernel.launches > 0))
                rows.push_back({kernel.kernel, &kernel, &metric, kernel.values[i]});
        }
        text += context.options.forText ? kernelText(run, metrics, kernel, roofs) : "";
    }
    if (const std::string conditions = counterConditions(run); !conditions.empty())
        text += labelledLine("Note", conditions);
    Table table = tabulate("Metrics", fields, run, rows);
    table.omittedRows = metrics.kernels.size() - shown;
    table.text = text;
    return table;
}

Table replaysTable(ReportContext& context)
{
    const Run& run = context.run;
    const MetricTable metrics = run.asked("counters") ? metricTable(run) : MetricTable();
    const auto never = ifMeasured([](const KernelMetrics&) { return false; });
    const Fields<KernelMetrics> fields{
        {{"kernel"}, fullKernelName},
        {{"kernel_ids"}, ownId},
        {{"launches"}, &KernelMetrics::launches},
        {{"first_launch_only"}, ifMeasured(&KernelMetrics::cold)},
        {{"passes"}, ifMeasured(&KernelMetrics::passes)},
        {{"method"}, ifMeasured([](const KernelMetrics& kernel) { return kernel.steps > 0 ? "steps" : "replay"; })},
        {{"steps"}, [](const KernelMetrics& kernel) { return kernel.steps > 0 ? integer(kernel.steps) : Cell(); }},
        {{"steps_differ"}, ifMeasured(&KernelMetrics::stepsDiffer)},
        {{"outside_graph"}, ifMeasured(&KernelMetrics::runsInGraph)},
        {{"class"},
         [&](const KernelMetrics& kernel) {
             const std::optional<SpeedOfLight> speed = speedOfLight(metrics, kernel);
             return speed ? toCell(className(speed->kind)) : Cell();
         }},
        {{"limit"},
         [&](const KernelMetrics& kernel) {
             const std::optional<SpeedOfLight> speed = speedOfLight(metrics, kernel);
             return speed ? textOrNull(speed->limit) : Cell();
         }},
        {{"sm_clock_hz"}, [&](const KernelMetrics& kernel) { return metrics.value(kernel, "sm_clock"); }},
        {{"caches_flushed"}, never},
        {{"clocks_locked"}, never},
        {{"not_measured"}, [](const KernelMetrics& kernel) { return textOrNull(kernel.whyNot); }}};
    Table table = tabulate("Replays", fields, run, metrics.kernels, context.options.top);
    table.text = "";
    for (const KernelMetrics& kernel : std::span(metrics.kernels).first(table.rows.size())) {
        const std::string name = run[run[kernel.kernel].shortName] + ": ";
        *table.text += kernel.launches == 0 ? labelledLine("left out", name + kernel.whyNot)
                                            : labelledLine("measured", name + describeMeasurement(kernel));
    }
    return table;
}

Table rooflineTable(ReportContext& context)
{
    const Run& run = context.run;
    const MetricTable metrics = run.measurements.empty() ? MetricTable() : metricTable(run);
    const Roofline chart = roofline(metrics).value_or(Roofline());
    using Point = Roofline::Point;
    const auto at = [&](MemoryLevel level, double Point::* figure) {
        return [points = roofline(metrics, level).value_or(Roofline()).points, figure](const Point& point) {
            const auto same = std::ranges::find(points, point.kernel, &Point::kernel);
            return same != points.end() ? Cell((*same).*figure) : Cell();
        };
    };
    const Fields<Point> fields{
        {{"kernel"}, fullKernelName},
        {{"kernel_ids"}, ownId},
        {{"roof", "Roof"}, [&](const Point& point) { return chart.roofs[point.roof].name; }},
        {{"share_of_roof", "Reached", Style::Percent, "Of the most that its intensity allows."}, &Point::shareOfRoof},
        {{"intensity", "Operations a byte", Style::Number, "For each byte of DRAM traffic."}, &Point::intensity},
        {{"l2_share_of_roof", "At L2", Style::Percent, "The same, under the roof of L2's bandwidth."},
         at(MemoryLevel::L2, &Point::shareOfRoof)},
        {{"l2_intensity"}, at(MemoryLevel::L2, &Point::intensity)},
        {{"l1_share_of_roof", "At L1", Style::Percent, "The same, under the roof of L1's bandwidth."},
         at(MemoryLevel::L1, &Point::shareOfRoof)},
        {{"l1_intensity"}, at(MemoryLevel::L1, &Point::intensity)},
        {{"operations_per_second"}, &Point::operationsPerSecond},
        {{"peak_operations_per_second"},
         [&](const Point& point) { return chart.roofs[point.roof].operationsPerSecond; }},
        {{"short_name", "Kernel", Style::Kernel}, shortKernelName}};
    return tabulate("Roofline", fields, run, chart.points, context.options.top);
}

Table tensorKernelsTable(ReportContext& context)
{
    const Run& run = context.run;
    const MetricTable metrics = run.measurements.empty() ? MetricTable() : metricTable(run);
    std::vector<TensorReading> readings;
    for (const KernelMetrics& kernel : metrics.kernels) {
        if (const std::optional<TensorReading> reading = tensorReading(run, metrics, kernel))
            readings.push_back(*reading);
    }
    using Reading = TensorReading;
    static const Fields<Reading> fields{
        {{"kernel"}, fullKernelName},
        {{"kernel_ids"}, ownId},
        {{"tensor_pipe", "Pipe", Style::Percent, "How busy the tensor pipe was on the SMs that had a block."},
         &Reading::pipeShare},
        {{"waves", "Waves", Style::Number}, &Reading::waves},
        {{"wave_fill", "SMs filled", Style::Percent}, &Reading::waveFill},
        {{"tile_fill", "Tiles filled", Style::Percent}, &Reading::tileFill},
        {{"feed", "Fed by"}, [](const Reading& r) { return r.feed ? toCell(r.feed->name) : Cell(); }},
        {{"feed_share", "Its load", Style::Percent},
         [](const Reading& r) { return r.feed ? Cell(r.feed->share) : Cell(); }},
        {{"message"}, &Reading::describe},
        {{"short_name", "Kernel", Style::Kernel}, shortKernelName}};
    return tabulate("Tensor-core kernels", fields, run, readings, context.options.top);
}

} // namespace wg
