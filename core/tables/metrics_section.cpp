#include "core/analysis/counters/kernel_limits.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/named_metrics.h"
#include "core/tables/sections.h"
#include "core/tables/text_layout.h"

#include <cmath>
#include <fmt/core.h>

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
    return name + (speed ? std::string(": ") + className(speed->kind) : "") + '\n' + lines;
}

} // namespace

Table metricsSection(const Run& run, const ReportOptions& options)
{
    Table table{.title = "Metrics",
                .columns = {{"kernel"}, {"kernel_ids"}, {"name"}, {"value"}, {"unit"}, {"launches"}, {"passes"}}};
    if (!run.asked("counters") && !run.asked("throughput") && run.measurements.empty())
        return table;
    MetricTable metrics = metricTable(run);
    const std::optional<Roofline> roofs = roofline(metrics);
    keepTop(metrics.kernels, options, table);
    std::string text;
    for (const KernelMetrics& kernel : metrics.kernels) {
        for (std::size_t i = 0; i < metrics.metrics.size(); ++i) {
            const MetricInfo& metric = metrics.metrics[i];
            const bool sampled = metric.kind == MetricInfo::Kind::Sampled;
            const bool measured = !std::isnan(kernel.values[i]);
            if (measured || (!sampled && kernel.replays > 0))
                table.rows.push_back({run[run[kernel.kernel].name], IdList{kernel.kernel.index()}, metric.name,
                                      measured ? kernel.values[i] : Cell(), metric.unit,
                                      sampled ? Cell() : integer(kernel.replays),
                                      sampled ? Cell() : integer(kernel.passes)});
        }
        text += options.forText ? kernelText(run, metrics, kernel, roofs) : "";
    }
    if (const std::string conditions = replayConditions(run); !conditions.empty())
        text += labelledLine("Note", conditions);
    table.text = text;
    return table;
}

Table replaysSection(const Run& run, const ReportOptions& options)
{
    Table table{.title = "Replays",
                .columns = {{"kernel"},
                            {"kernel_ids"},
                            {"launches"},
                            {"first_launch_only"},
                            {"passes"},
                            {"class"},
                            {"sm_clock_hz"},
                            {"caches_flushed"},
                            {"clocks_locked"},
                            {"not_measured"}},
                .text = ""};
    if (!run.asked("counters"))
        return table;
    MetricTable metrics = metricTable(run);
    keepTop(metrics.kernels, options, table);
    for (const KernelMetrics& kernel : metrics.kernels) {
        const auto ifMeasured = [&](Cell cell) { return kernel.replays > 0 ? std::move(cell) : Cell(); };
        const std::optional<SpeedOfLight> speed = speedOfLight(metrics, kernel);
        const std::optional<double> clock = metrics.value(kernel, "sm_clock");
        table.rows.push_back({run[run[kernel.kernel].name], IdList{kernel.kernel.index()}, integer(kernel.replays),
                              ifMeasured(kernel.cold), ifMeasured(integer(kernel.passes)),
                              speed ? std::string(className(speed->kind)) : Cell(), clock ? *clock : Cell(),
                              ifMeasured(false), ifMeasured(false), textOrNull(kernel.whyNot)});
        const std::string name = run[run[kernel.kernel].shortName] + ": ";
        *table.text += kernel.replays == 0
                           ? labelledLine("left out", name + kernel.whyNot)
                           : labelledLine("measured", name + formatCounted(kernel.replays, "launch", "launches") +
                                                          " in " + formatCounted(kernel.passes, "pass", "passes"));
    }
    return table;
}

} // namespace wg
