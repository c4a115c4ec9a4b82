#pragma once

#include "core/analysis/screen/time_columns.h"
#include "core/base/interval_set.h"
#include "core/store/run.h"

// When a GPU worked and when it did not, over all its streams.

namespace wg {

/// For each column the share of it in which the GPU had work. It reads at most a few thousand events a column; where
/// there are more, time may be counted in the column next to its own.
std::vector<float> busyShares(const Run& run, DeviceId device, const TimeColumns& columns);

/// The mean of those over the GPUs that had any work.
std::vector<float> meanBusyShares(const Run& run, const TimeColumns& columns);

/// The whole of each gap that touches `range` and is longer than `minimumNs`, in order. The cost follows
/// range / minimumNs.
std::vector<TimeRange> gapsIn(const Run& run, DeviceId device, TimeRange range, DurationNs minimumNs);

/// The parts of a GPU's gaps that are known to be idle: see Coverage.
IntervalSet idlePartsOf(const Run& run, DeviceId device, std::vector<TimeRange> gaps);

} // namespace wg
