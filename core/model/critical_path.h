#pragma once

#include "core/model/model.h"

// The critical path is the chain of host code, calls and GPU work that decides how long a step takes. Making anything
// else faster saves nothing.

namespace wg {

enum class PathKind : std::uint8_t { Kernel, Copy, Collective, HostFunction, HostCode, Call, Latency, Unexplained };

/// "kernel", "copy", "collective", "host function", "host code", "call", "latency" or "unexplained".
const char* pathKindName(PathKind kind);

/// All that has one name on the path.
struct PathItem {
    PathKind kind{};
    std::string name; ///< A kernel's in full. Host code has that of the innermost range around it.
    std::string shortName;
    KernelId kernel;     ///< One of its variants.
    std::string pattern; ///< For a what-if that makes it faster; empty if there is none.
    double timeNs = 0;   ///< In a step.
    double share = 0;
};

/// Of the steady steps on average, without the profiler's cost; the most time first. With an edit, after that change.
std::vector<PathItem> criticalPath(const Model& model, const Edit& edit = {});

/// What the timeline draws over a part of a run.
struct PathMarks {
    struct Wait {
        Event from;
        Event to;
        bool isCritical = false;
    };

    /// What lies on the critical path, by start. Host code has the type of the call that it leads to.
    std::vector<Event> critical;
    std::vector<Wait> waits; ///< Recorded waits between streams.
};

PathMarks pathMarks(const Model& model, TimeRange range);

} // namespace wg
