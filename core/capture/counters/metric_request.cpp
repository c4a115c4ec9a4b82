#include "core/capture/counters/metric_request.h"

#include "core/base/text.h"
#include "core/format/named_metrics.h"

#include <algorithm>

namespace wg {
namespace {

/// Adds both parts of a ratio or neither. Returns whether the chip has them.
bool add(MetricRequest& request, std::string_view source, std::string_view divisor, const MetricLookup& lookUp)
{
    std::vector<MetricRecord> parts;
    for (const std::string_view part : {source, divisor}) {
        if (std::optional<MetricRecord> metric = firstAvailable(part, lookUp))
            parts.push_back(std::move(*metric));
        else if (!part.empty())
            return false;
    }
    for (MetricRecord& part : parts) {
        if (std::none_of(request.metrics.begin(), request.metrics.end(),
                         [&](const MetricRecord& m) { return m.name == part.name; }))
            request.metrics.push_back(std::move(part));
    }
    return !parts.empty();
}

} // namespace

std::vector<std::string> MetricRequest::names() const
{
    std::vector<std::string> list;
    for (const MetricRecord& metric : metrics)
        list.push_back(metric.name);
    return list;
}

std::optional<MetricRecord> firstAvailable(std::string_view alternatives, const MetricLookup& lookUp)
{
    for (const std::string& name : split(alternatives, '|')) {
        if (std::optional<MetricRecord> metric = lookUp(name))
            return metric;
    }
    return std::nullopt;
}

MetricRequest resolveMetrics(const std::vector<std::string>& wanted, const MetricLookup& lookUp)
{
    MetricRequest request;
    add(request, durationMetric, {}, lookUp);
    for (const std::string& name : wanted.empty() ? std::vector{std::string(defaultMetricSet)} : wanted) {
        if (const MetricSet* set = findMetricSet(name)) {
            for (const NamedMetric& member : namedMetrics()) {
                if (isInSet(member, *set))
                    add(request, member.source, member.divisor, lookUp);
            }
            continue;
        }
        const NamedMetric* named = findNamedMetric(name);
        if (!add(request, named ? named->source : name, named ? named->divisor : "", lookUp))
            request.missing.push_back(name);
    }
    return request;
}

} // namespace wg
