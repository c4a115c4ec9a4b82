#pragma once

#include "core/analysis/time/summary.h"

namespace wg {

/// The shares of a stretch of time in which the GPUs were busy, averaged over those that did any work.
struct BusySlice {
    TimeRange range;
    double kernels = 0;
    double transfers = 0; ///< Only copies or memsets ran.
};

/// The part of the run within `range`, in at most `count` slices of equal length.
std::vector<BusySlice> busySlices(const Run& run, TimeRange range, std::size_t count);

/// The share of the working GPUs' time in which they were busy, without the profiler's pauses. NaN if they had no time.
double busyShare(const Summary& summary);

/// The mean of at least one.
GpuTime meanOf(std::span<const GpuTime> gpus);

} // namespace wg
