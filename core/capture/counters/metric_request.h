#pragma once

#include "core/format/metric_records.h"

#include <functional>
#include <optional>

namespace wg {

/// A hardware metric of one chip by name; nothing if the chip lacks it.
using MetricLookup = std::function<std::optional<MetricRecord>(const std::string&)>;

/// What to collect on one chip for the user's list of sets, short names and hardware metrics.
struct MetricRequest {
    std::vector<MetricRecord> metrics; ///< Each once. The first is the duration.
    std::vector<std::string> missing;  ///< Asked for by name, and not on this chip. A set takes what the chip has.

    /// Counts every instruction by patched code, if some metric needs such code. It can be 0 only if patching failed.
    std::string check;

    /// What to collect: the metrics, and then the check.
    std::vector<std::string> names() const;

    std::vector<std::string> unpatchedNames() const;

    /// Takes the check off a launch's values. If it failed, turns the patched ones into NaN and returns false.
    bool takeCheck(std::vector<double>& values) const;

    /// Corrects a launch's duration, and each metric that depends on it, for profiler overhead that it includes.
    void subtractOverhead(std::vector<double>& values, DurationNs overheadNs) const;
};

/// An empty list is the default set.
MetricRequest resolveMetrics(const std::vector<std::string>& wanted, const MetricLookup& lookUp);

/// Whether a hardware metric belongs in the first pass, which may be all that a short loop gives.
bool belongsInFirstPass(std::string_view name);

/// The first of "a|b|c" that the chip has.
std::optional<MetricRecord> firstAvailable(std::string_view alternatives, const MetricLookup& lookUp);

} // namespace wg
