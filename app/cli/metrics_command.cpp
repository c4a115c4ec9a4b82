#include "app/cli/commands.h"
#include "core/base/name_pattern.h"
#include "core/base/system/install.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/export/writers.h"
#include "core/format/names/named_metrics.h"
#include "core/record/metric_catalog.h"

#include <algorithm>
#include <fmt/format.h>

namespace wg::cli {
namespace {

Result<Table> setsTable(const MetricCatalog& catalog)
{
    Table table{.name = "sets",
                .title = "Sets",
                .columns = {{"name", "Name"},
                            {"title"},
                            {"passes", "Passes", Style::Count},
                            {"hardware_metrics", "Counters", Style::Count},
                            {"members"}}};
    for (const MetricSet& set : metricSets()) {
        const auto cost = catalog.costOf({std::string(set.name)});
        WG_TRY(cost);
        std::vector<std::string> members;
        for (const NamedMetric& metric : namedMetrics()) {
            if (isInSet(metric, set))
                members.emplace_back(metric.name);
        }
        table.rows.push_back({std::string(set.name), std::string(set.title), integer(cost->passes),
                              integer(cost->metrics.size()), join(members, ",")});
    }
    return table;
}

Result<Table> metricsTable(const MetricCatalog& catalog, const MetricsArguments& arguments)
{
    Table table{.name = "metrics", .title = "Metrics", .columns = {{"name"}, {"kind"}, {"unit"}, {"description"}}};
    const NamePattern pattern(arguments.pattern);
    std::string text;
    const auto add = [&](const MetricRecord& metric, const char* kind) {
        if (!pattern.matches(metric.name) && !contains(metric.description, arguments.pattern))
            return;
        table.rows.push_back({metric.name, std::string(kind), metric.unit, metric.description});
        text += fmt::format("  {}{}\n", metric.name, metric.unit.empty() ? "" : " [" + metric.unit + ']') +
                labelledLine("", metric.description);
    };

    std::vector<std::string> names;
    for (const NamedMetric& metric : namedMetrics())
        names.emplace_back(metric.name);
    const auto all = catalog.costOf(names);
    WG_TRY(all);
    for (const NamedMetric& metric : namedMetrics()) {
        if (std::find(all->missing.begin(), all->missing.end(), metric.name) == all->missing.end())
            add({std::string(metric.name), std::string(metric.unit),
                 fmt::format("{}. {}", metric.title, metric.meaning)},
                "named");
    }
    for (const MetricRecord& metric : catalog.hardwareMetrics())
        add(metric, "hardware");
    table.text = text;
    if (table.rows.empty())
        table.note = "No metric's name or description matches.";
    return table;
}

Result<std::vector<Table>> describe(const MetricsArguments& arguments)
{
    const auto catalog =
        MetricCatalog::open({.cuptiPath = arguments.cupti, .libraryFolder = libraryFolder()}, arguments.chip);
    WG_TRY(catalog);
    const bool assumed = arguments.chip.empty() && !catalog->isLocalChip();
    std::vector<Table> tables{
        {.name = "chip",
         .title = "Chip",
         .columns = {{"name"}, {"local"}, {"known_chips"}, {"throughput_tracks"}},
         .rows = {{catalog->chip(), catalog->isLocalChip(), join(catalog->chips(), ","),
                   join(catalog->throughputTracks(), ",")}},
         .single = true,
         .text = "  " + catalog->chip() +
                 (assumed ? " (this machine has no GPU; choose another chip with --chip)\n" : "\n")}};
    if (!arguments.metrics.empty()) {
        const auto cost = catalog->costOf(arguments.metrics);
        WG_TRY(cost);
        tables.push_back(
            {.name = "selection",
             .title = "Selection",
             .columns = {{"passes"}, {"hardware_metrics"}, {"missing"}},
             .rows = {{integer(cost->passes), join(cost->metrics, ","), textOrNull(join(cost->missing, ","))}},
             .single = true,
             .text = fmt::format("  {} in {}\n", formatCounted(cost->metrics.size(), "counter"),
                                 formatCounted(cost->passes, "pass", "passes")),
             .note = cost->missing.empty() ? "" : "This chip lacks " + join(cost->missing, ", ") + '.'});
        return tables;
    }
    if (arguments.pattern.empty()) {
        auto sets = setsTable(*catalog);
        WG_TRY(sets);
        tables.push_back(std::move(*sets));
    }
    auto metrics = metricsTable(*catalog, arguments);
    WG_TRY(metrics);
    tables.push_back(std::move(*metrics));
    return tables;
}

} // namespace

int runMetrics(const MetricsArguments& arguments)
{
    const auto tables = describe(arguments);
    if (!tables)
        return fail(tables.error());
    return print(arguments.format == "json" ? writeJson(*tables) : writeText(*tables));
}

} // namespace wg::cli
