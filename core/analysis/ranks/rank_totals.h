#pragma once

#include "core/model/job/job_model.h"

namespace wg {

/// A rank's MPI calls by name, or its OpenMP regions by place. A process's totals go to the first of its GPUs.
std::vector<RankTotal> callTotalsOf(const Run& run, const JobModel& job, std::size_t rank, TotalKind kind);

/// The kernels, NVTX ranges and lines of host code that take most of a rank's loop.
std::vector<RankTotal> activitiesOf(const Run& run, const JobModel& job, std::size_t rank);

} // namespace wg
