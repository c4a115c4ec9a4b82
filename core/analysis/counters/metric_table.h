#pragma once

#include "core/store/run.h"

// Hardware counters by kernel. docs/metrics.md explains the conditions under which they are taken.

namespace wg {

struct MetricInfo {
    std::string name; ///< A short name such as "ipc", a hardware metric, or a PM sampling track.
    std::string title;
    std::string unit; ///< As formatQuantity() takes it.
    std::string description;
    enum class Kind : std::uint8_t { Named, Hardware, Sampled } kind{};
};

struct KernelMetrics {
    KernelId kernel;
    DurationNs totalNs = 0;     ///< Of all its launches in the range.
    std::uint64_t launches = 0; ///< Those that the values are the mean of: the warm ones, if there are any.
    bool cold = false;          ///< Only its very first launch was measured.
    std::uint32_t passes = 0;
    std::uint32_t steps = 0;    ///< The passes that were taken in a loop; 0 if it was replayed.
    bool stepsDiffer = false;   ///< The launch's time changed from pass to pass, so its work may have.
    bool runsInGraph = false;   ///< Counters are of launches outside any graph.
    std::vector<double> values; ///< One for each of the table's metrics; NaN where it was not measured.
    std::string whyNot;         ///< Why it has no counters, if the run asked for them.

    /// Its loop ended before all passes were taken.
    bool isPartial() const { return steps > 0 && steps < passes; }
};

struct MetricTable {
    std::vector<MetricInfo> metrics;    ///< Those that some kernel has: sampled, then named, then hardware ones.
    std::vector<KernelMetrics> kernels; ///< Every kernel with a launch in the range, most time first.

    std::optional<std::size_t> indexOf(std::string_view name) const;
    const KernelMetrics* find(KernelId kernel) const;

    /// Nothing where it was not measured.
    std::optional<double> value(const KernelMetrics& kernel, std::string_view name) const;
};

/// The range chooses the kernels and the PM samples. Counters stand for their kernel, wherever in the run they were.
MetricTable metricTable(const Run& run, TimeRange range = TimeRange::all());

/// How a kernel's counters were taken, with any doubt about them, in a sentence or two.
std::string describeMeasurement(const KernelMetrics& kernel);

/// A metric of one kernel over its measured launches.
struct MetricSeries {
    struct Point {
        TimeNs timeNs = 0;
        std::uint64_t launch = 0;
        double value = 0;
    };

    std::vector<Point> points;
    double mean = 0;
    std::optional<double> variance; ///< Needs two points.
    std::optional<double> drift;    ///< The fitted line's rise from first launch to last, over the mean. Needs three.
};

MetricSeries metricSeries(const Run& run, KernelId kernel, std::string_view metric);

/// Every measured launch's values, for the metrics that the user asked for, under the names that they gave.
struct AskedValues {
    std::vector<std::string> names;          ///< A set gives the names of its members.
    std::vector<std::vector<double>> values; ///< By index in Run::measurements, then by name.
};

AskedValues askedValues(const Run& run);

/// A sentence on the cache and clock conditions of the run's counters; empty if it has none.
std::string counterConditions(const Run& run);

} // namespace wg
