#pragma once

#include "core/store/run.h"

// Tells a program's steady work from its warm-up, and finds the step of its loop. It reads the blocks' totals and a
// limited number of events, whatever the size of the run, so it can follow a live one. A comparison needs the start of
// every step, and no step at all where a run has phases: steps.h reads every launch for that.

namespace wg {

struct SteadyWork {
    /// With a loop, from the start of its first warm step to the start of its last. Otherwise all of the GPU's work.
    TimeRange range;
    std::uint64_t steps = 0;    ///< In `range`; 0 if no loop was found.
    std::uint64_t allSteps = 0; ///< With the warm-up steps and the last.

    /// In order: when each kernel name first ran, and when work first began after each of the profiler's pauses. The
    /// gap before that holds its loading, compiling or tuning, or the profiler's restart.
    std::vector<TimeNs> freshStarts;

    /// Whether a gap that ends at `time` is warm-up or wind-down, and so no fault of the loop.
    bool isOneOffGap(TimeNs time) const;
};

/// A step runs from one launch to the next of the rarest kernel that recurs evenly through most of the GPU's work.
SteadyWork steadyWork(const Run& run, DeviceId device);

} // namespace wg
