#pragma once

#include "core/compare/statistics.h"
#include "core/model/steps/steps.h"

// What one recording contributes to a comparison. Each function reads the GPU events at most once.

namespace wg {

/// Where the time of one GPU went, without the profiler's pauses.
struct TimeSplit {
    double kernelNs = 0; ///< A kernel ran.
    double copyNs = 0;   ///< Only copies or memsets ran.
    double idleNs = 0;

    double totalNs() const { return kernelNs + copyNs + idleNs; }
    void add(const TimeSplit& other, double weight);
};

struct RunTiming {
    TimeSplit split; ///< Adds up to the reading's value.
    Reading reading;
};

/// A typical step after the warm-up.
RunTiming timeStep(const Run& run, const Steps& steps);

/// From the first work of the busiest GPU to its last.
RunTiming timeWholeRun(const Run& run);

struct KernelTiming {
    std::uint64_t launches = 0; ///< In the whole recording.
    double countedLaunches = 0; ///< In a step after the warm-up; without steps, in the whole recording.
    double countedNs = 0;       ///< Likewise.

    /// The median launch. Several launches in one step may do different work, so their mean counts as one value. A
    /// kernel that runs only outside the steps gives all its launches but the first.
    Reading reading;
    bool replayed = false; ///< The reading is of replayed launches, since it had no others.
};

/// `groupOf` gives each KernelId's place in the result. `steps` may be null.
std::vector<KernelTiming> timeKernels(const Run& run, const Steps* steps, std::span<const std::uint32_t> groupOf,
                                      std::size_t groups);

} // namespace wg
