#include "core/format/names/named_metrics.h"

#include "core/base/text.h"
#include "core/format/names/named_metric_table.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

constexpr auto sets = std::to_array<MetricSet>({
    {"speed_of_light", "Speed of light"},
    {"memory", "Memory"},
    {"compute", "Compute"},
    {"occupancy", "Occupancy"},
    {"control_flow", "Control flow"},
    {"roofline", "Roofline"},
    {"full", "Full"},
});

} // namespace

std::span<const MetricSet> metricSets()
{
    return sets;
}

std::span<const NamedMetric> namedMetrics()
{
    return namedMetricTable;
}

const MetricSet* findMetricSet(std::string_view name)
{
    const auto sameLetter = [](char typed, char wanted) {
        return (typed == '-' || typed == ' ' ? '_' : typed) == wanted;
    };
    for (const MetricSet& set : sets) {
        if (std::equal(name.begin(), name.end(), set.name.begin(), set.name.end(), sameLetter))
            return &set;
    }
    return nullptr;
}

const NamedMetric* findNamedMetric(std::string_view name)
{
    const auto found = std::ranges::find(namedMetricTable, name, &NamedMetric::name);
    return found == namedMetricTable.end() ? nullptr : &*found;
}

bool isInSet(const NamedMetric& metric, const MetricSet& set)
{
    return set.name == "full" || contains(metric.sets, set.name);
}

} // namespace wg
