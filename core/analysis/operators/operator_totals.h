#pragma once

#include "core/analysis/operators/operator_work.h"
#include "core/store/run.h"

namespace wg {

/// The calls of an operator with one set of inputs that launched GPU work themselves, and not through another operator.
struct OperatorTotal {
    OperatorInputs inputs;   ///< Its texts are the run's.
    std::uint64_t count = 0; ///< Calls, not launches.
    DurationNs gpuNs = 0;
    OperatorWork work; ///< Of all the calls.
    FrameId place;     ///< The user's innermost line at its longest launch, if the run has stacks.
};

struct OperatorTotals {
    std::vector<OperatorTotal> rows; ///< Most GPU time first.
    DurationNs allGpuNs = 0;         ///< With the work that no operator launched.
};

/// From the operators of a PyTorch trace, and the ranges of emit_nvtx. In a run that has any, it reads every launch.
///
/// An operator such as aten::convolution has a library's operator launch its work. Its FLOPs and bytes then go to the
/// operator inside it that has the most GPU time.
OperatorTotals operatorTotals(const Run& run);

} // namespace wg
