#pragma once

#include <span>
#include <string_view>

// The metrics that have short names, nvprof's among them, and the sets that group them. A recording stores only
// hardware metrics; these are worked out from them when it is read.

namespace wg {

struct MetricSet {
    std::string_view name;
    std::string_view title;
};

/// value = scale * source / divisor. Chips name some counters differently: "a|b" is the first of those that exists.
struct NamedMetric {
    std::string_view name;
    std::string_view sets; ///< Separated by spaces. Every metric is also in "full".
    std::string_view title;
    std::string_view unit; ///< As formatQuantity() takes it.
    std::string_view source;
    std::string_view meaning;
    double scale = 1;
    std::string_view divisor;

    /// L2 cannot count its hits and its accesses in one pass, and its traffic varies by several percent between
    /// launches. That hardly moves hits / (hits + misses), so a hit rate is that where a recording has both.
    std::string_view hits;
    std::string_view misses;
};

constexpr std::string_view defaultMetricSet = "full";

/// Collected with every replay, since a replayed launch has no timestamps.
constexpr std::string_view durationMetric = "gpu__time_duration.sum";

std::span<const MetricSet> metricSets();
std::span<const NamedMetric> namedMetrics();

/// Null if there is none. Words in a set's name may be joined by "_", "-" or a space.
const MetricSet* findMetricSet(std::string_view name);
const NamedMetric* findNamedMetric(std::string_view name);

bool isInSet(const NamedMetric& metric, const MetricSet& set);

} // namespace wg
