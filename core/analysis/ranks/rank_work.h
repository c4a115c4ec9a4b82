#pragma once

#include "core/model/coverage.h"

#include <functional>

namespace wg {

/// A rank is a process on a GPU. Its time runs from its own first work to its last, so it needs no shared clock, and
/// is the sum of compute, exposed communication, copies, idle and paused.
struct RankTime {
    ProcessId process;
    DeviceId device;
    TimeRange span;
    DurationNs computeNs = 0;       ///< A kernel that does not communicate ran.
    DurationNs communicationNs = 0; ///< One that does ran, waiting included.
    DurationNs overlapNs = 0;       ///< Both at once.
    DurationNs copyNs = 0;          ///< Only copies or memsets ran.
    DurationNs idleNs = 0;
    DurationNs pausedNs = 0; ///< Nothing ran, in one of its own profiler pauses or while it lost records.

    DurationNs exposedNs() const { return communicationNs - overlapNs; }
};

/// One rank's communication kernel.
struct Collective {
    TimeRange range;
    StringId name;
};

struct RankWork {
    RankTime time;
    std::vector<Collective> collectives; ///< Those wholly in the range, in order of end.
    IntervalSet overlap;
    IntervalSet pauses;
};

/// The ranks that have work in `range`, by rank number. It reads every GPU event in the range, and returns nothing
/// once `cancelled` says so.
std::vector<RankWork> rankWork(const Run& run, TimeRange range, const std::function<bool()>& cancelled = {});

} // namespace wg
