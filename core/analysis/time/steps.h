#pragma once

#include "core/store/run.h"

// The loop of a program, found from the order of its kernels alone, so it needs no NVTX ranges. A step is the shortest
// period in which nearly all of the recurring work recurs. It costs two passes over one GPU's events.

namespace wg {

struct Steps {
    DeviceId device;            ///< The GPU with the most kernel time. Steps are found on it alone.
    KernelId anchor;            ///< A kernel that runs once a step.
    std::vector<TimeNs> starts; ///< Of each step's anchor. The last step has no known end.
    std::size_t warmUp = 0;     ///< The first step, and the slow ones that follow; at most half of them.

    /// The whole steps after the warm-up: at least two.
    std::size_t steadyCount() const { return starts.size() - 1 - warmUp; }
    TimeRange steady() const { return {starts[warmUp], starts.back()}; }
};

/// Nothing unless most of the run is one loop of at least four steps.
std::optional<Steps> findSteps(const Run& run);

} // namespace wg
