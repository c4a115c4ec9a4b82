#pragma once

#include "core/store/run.h"

#include <functional>

namespace wg {

/// A thread's ranges as one GPU ran them. Each event has the type of its host range and the correlation id of its first
/// launch, and lasts from the start to the end of the work that was launched inside the range.
struct ProjectedLane {
    LaneId source;
    DeviceId device;
    std::vector<Row> rows;
};

/// Projects all NVTX ranges and operators. It costs a pass over the calls and the GPU work of the processes that have
/// ranges, and gives up with nothing once `cancelled` says so.
///
/// PyTorch runs a backward pass on threads of its own while the caller waits, so the launches of such a thread count
/// for the main thread's ranges too.
std::vector<ProjectedLane> projectRanges(const Run& run, const std::function<bool()>& cancelled = {});

} // namespace wg
