#pragma once

#include "core/store/type_sums.h"

namespace wg {

bool hasHostSamples(const Run& run);

/// The sampled time of the threads that call CUDA, by type. PyTorch's backward thread and its caller wait for each
/// other, and those waits are left out. `whileIdle` keeps only the time in which the busiest GPU had no work, and reads
/// every sample.
std::vector<TypeSum> hostTimeByType(const Run& run, TimeRange range, bool whileIdle);

} // namespace wg
