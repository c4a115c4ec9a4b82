#pragma once

#include "core/model/steady_graph.h"

// What Warpglass itself added to the host's time. Another profiler's trace is left as it is.

namespace wg {

/// Takes out what the trace adds to each call and to each node of a graph.
Edit withoutTraceCost(const Run& run);

/// Takes out what call stacks and the reading of PC samples added, as measured in the run. Light steps have neither.
Edit withoutDetailCost(const Run& run);

} // namespace wg
