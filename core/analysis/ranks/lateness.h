#pragma once

#include "core/model/job/job_model.h"

namespace wg {

/// What the straggler does in the time that the others wait.
struct Lateness {
    enum class Cause : std::uint8_t { Unknown, Compute, Host, Copies };

    Cause cause{};
    DurationNs excessNs = 0; ///< Of that, over the median of the others in its group.

    /// The kernel, line or range that takes most longer than on another rank, if that explains much of the wait.
    std::optional<RankTotal> activity;

    /// A sentence or two, or none.
    std::string describe() const;
};

/// The job must have a straggler.
Lateness latenessOf(const Run& run, const JobModel& job);

} // namespace wg
