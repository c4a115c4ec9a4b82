#pragma once

#include "core/analysis/screen/range_projection.h"

namespace wg {

/// Under the capture plan only the detailed steps have operators and modules. This repeats those of one detailed step
/// on the GPU work of the others that launch the same kernels and copies in the same order. In a long run it does so
/// for the steps around the typical one.
void carryOperatorRanges(const Run& run, std::vector<ProjectedLane>& lanes);

/// Whether a projected event is such a repeat.
bool isCarried(const Run& run, const Event& projected);

} // namespace wg
