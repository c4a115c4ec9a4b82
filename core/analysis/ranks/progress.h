#pragma once

#include "core/model/job/job_model.h"

namespace wg {

/// The last collective that a rank began in a communicator, or an MPI call that it is stuck in.
struct Reached {
    std::size_t rank = 0;
    std::string label;
    std::int64_t communicator = 0; ///< 0 for such a call.
    std::string operation;
    std::uint32_t number = 0; ///< From 1.
    std::uint64_t bytes = 0;
    TimeNs beganNs = 0;
    bool isFinished = false;  ///< False also if its kernel's record was lost when the rank was killed.
    std::uint32_t behind = 0; ///< How many more the furthest rank began.
};

/// Where the ranks were when a job failed, was killed, or hangs now. Empty for one that ended well.
struct JobProgress {
    std::vector<Reached> rows; ///< Those that are furthest behind first.
    std::string verdict;
    bool namesRank = false; ///< The verdict names ranks that the others waited for in vain.
};

JobProgress progressOf(const Run& run);

} // namespace wg
