#pragma once

#include "core/store/run.h"

namespace wg {

/// The durations of one kernel's launches, reduced to what two small charts can show. Replayed launches are left out
/// unless there is no other.
struct LaunchDurations {
    struct Bin {
        double fromNs = 0;
        double toNs = 0;
        double launches = 0; ///< Scaled up, if `estimated`.
    };

    /// The launches that start in one stretch of time.
    struct Slice {
        TimeRange starts; ///< From its first launch to its last.
        std::uint64_t launches = 0;
        DurationNs minNs = 0;
        DurationNs maxNs = 0;
        double meanNs = 0;
    };

    std::uint64_t launches = 0;
    std::optional<Event> longest;

    std::vector<Bin> histogram;
    bool logarithmic = false; ///< The bins grow by a factor, since the durations span a wide range.
    double outliers = 0;      ///< Rare launches so long that they are in no bin.
    bool estimated = false;   ///< The histogram is of evenly spaced parts of a large run.

    std::vector<Slice> overTime; ///< In order, without the empty ones. They cover every launch.
};

/// It reads about `eventBudget` events at most, and takes the rest from the blocks' totals.
LaunchDurations launchDurations(const Run& run, KernelId kernel, TimeRange range = TimeRange::all(),
                                std::size_t eventBudget = 4'000'000);

} // namespace wg
