#pragma once

#include "core/store/run.h"

namespace wg {

/// A place from which a kernel is launched.
struct Caller {
    std::string name;              ///< The user's innermost line, or the innermost range.
    std::vector<std::string> path; ///< The user's frames, or the ranges, outermost first.
    DurationNs totalNs = 0;
    std::uint64_t count = 0;
    double share = 0; ///< Of the kernel's time.
};

/// By the user's frames if there are stacks, otherwise by NVTX ranges; largest first. Empty if the run has neither.
std::vector<Caller> callersOf(const Run& run, KernelId kernel, TimeRange range = TimeRange::all());

} // namespace wg
