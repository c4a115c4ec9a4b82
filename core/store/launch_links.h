#pragma once

#include "core/store/run.h"

// Between a CUDA call and the GPU work that it caused.

namespace wg {

std::optional<Event> findCall(const Run& run, ProcessId process, std::uint32_t correlation);

/// The call that launched a kernel or transfer, if it was traced.
std::optional<Event> launchOf(const Run& run, const Event& work);

/// The kernels and transfers of a call, in order of start: one, or for a graph launch many.
std::vector<Event> workOf(const Run& run, const Event& call);

/// The lane of the given kind on the same thread as a host lane, or null.
const Lane* laneOfThread(const Run& run, const Lane& hostLane, LaneKind kind);

} // namespace wg
