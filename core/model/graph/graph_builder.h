#pragma once

#include "core/model/coverage.h"
#include "core/model/graph/graph.h"

namespace wg {

/// A part of a run, in the time of its GPUs: the work that starts in `measured`, after a lead-in.
struct Window {
    TimeRange measured;
    TimeNs leadInFromNs = 0; ///< The lead-in reaches back no further.
};

struct GraphOptions {
    /// The first is the one whose time is measured.
    std::vector<const Worker*> workers;

    /// Sorted. The GPU's idle time before work that starts at one of these times is left out, as loading or compiling.
    std::vector<TimeNs> freshStarts;
};

/// The profiler's pauses are cut out. Of a window with over 300,000 launches it takes the beginning.
Graph buildGraph(const Run& run, Window window, const GraphOptions& options);

} // namespace wg
