#include "core/capture/counters/metric_request.h"

#include "core/base/text.h"
#include "core/format/names/named_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace wg {
namespace {

bool needsPatchedCode(const MetricRecord& metric)
{
    return contains(metric.name, "__sass_") && !metric.name.ends_with(".peak_sustained");
}

/// 1 for a metric that is proportional to the elapsed time, -1 for a rate over that time, and 0 for a count or a clock.
int powerOfElapsedTime(std::string_view name)
{
    const std::string_view counter = name.substr(0, name.find('.'));
    const bool isTime = counter == "gpu__time_duration" || counter.ends_with("__cycles_elapsed");
    const bool isRate = name.ends_with("_elapsed") || name.ends_with(".per_second");
    return contains(name, ".peak_sustained") ? 0 : static_cast<int>(isTime) - static_cast<int>(isRate);
}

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

bool add(MetricRequest& request, const NamedMetric& named, const MetricLookup& lookUp)
{
    const bool has = add(request, named.source, named.divisor, lookUp);
    add(request, named.hits, named.misses, lookUp);
    return has;
}

} // namespace

std::vector<std::string> MetricRequest::names() const
{
    std::vector<std::string> list;
    for (const MetricRecord& metric : metrics)
        list.push_back(metric.name);
    if (!check.empty())
        list.push_back(check);
    return list;
}

std::vector<std::string> MetricRequest::unpatchedNames() const
{
    std::vector<std::string> list;
    for (const MetricRecord& metric : metrics) {
        if (!needsPatchedCode(metric))
            list.push_back(metric.name);
    }
    return list;
}

bool MetricRequest::takeCheck(std::vector<double>& values) const
{
    if (values.size() <= metrics.size())
        return true;
    const bool counted = values.back() != 0; // It is NaN if the loop ended before its pass.
    values.pop_back();
    for (std::size_t i = 0; !counted && i < values.size(); ++i)
        values[i] = needsPatchedCode(metrics[i]) ? NAN : values[i];
    return counted;
}

void MetricRequest::subtractOverhead(std::vector<double>& values, DurationNs overheadNs) const
{
    if (values.size() < metrics.size() || !(values[0] > 2.0 * static_cast<double>(overheadNs)))
        return;
    const double remaining = 1 - static_cast<double>(overheadNs) / values[0];
    for (std::size_t i = 0; i < metrics.size(); ++i)
        values[i] *= std::pow(remaining, powerOfElapsedTime(metrics[i].name));
}

bool belongsInFirstPass(std::string_view name)
{
    // Together they fill one pass on a GH100.
    constexpr auto shortNames = std::to_array<std::string_view>(
        {"duration", "sm_clock", "achieved_occupancy", "instructions", "ipc", "dram_throughput", "dram_read_bytes",
         "dram_write_bytes", "l1_hit_rate", "global_load_bytes", "global_store_bytes", "tensor_pipe"});
    return std::ranges::any_of(shortNames, [&](std::string_view shortName) {
        return std::ranges::count(split(findNamedMetric(shortName)->source, '|'), name) > 0;
    });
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
                    add(request, member, lookUp);
            }
            continue;
        }
        const NamedMetric* named = findNamedMetric(name);
        if (!(named ? add(request, *named, lookUp) : add(request, name, {}, lookUp)))
            request.missing.push_back(name);
    }
    if (const std::string check = "sm__sass_inst_executed.sum";
        std::ranges::any_of(request.metrics, needsPatchedCode) && lookUp(check))
        request.check = check;
    return request;
}

} // namespace wg
