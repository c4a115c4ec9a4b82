#pragma once

#include "core/analysis/operators/origins.h"
#include "core/store/type_sums.h"

// GPU work with the operator that launched it. Every table of operators and modules is a grouping of this list.

namespace wg {

/// The launches of one kernel or copy from one place.
struct OperatorLaunches {
    TypeId type;
    TypeSum sum;
    bool isCarried = false; ///< All but the time comes from the same kernel's launches in the detailed steps.
    Origin origin;
    Phase phase{};

    /// The innermost operator; its texts are the run's. The name is empty if there is none.
    OperatorInputs inputs;
    OperatorCategory category = OperatorCategory::Other;
    std::uint64_t calls = 0; ///< Those of the operator's calls that began with these launches.
    OperatorWork work;       ///< Of those calls.
    bool isCounted = false;  ///< It is a part of an operator whose FLOPs are known, here or in another of its parts.
    std::optional<double> peakFlopsPerSecond;
};

/// All the GPU work that starts in `range`. Empty if the run has no operators.
///
/// Operators come from the launches' stacks, which costs no more for a long run. Failing those they come from the NVTX
/// ranges of emit_nvtx and XLA, for which it reads every launch.
///
/// An operator such as aten::convolution has a library's operator launch its work. Its FLOPs and bytes then go to the
/// operator inside it that has the most GPU time, copies and the like aside.
std::vector<OperatorLaunches> operatorLaunches(const Run& run, TimeRange range);

/// The same for the whole run, built once for a snapshot.
const std::vector<OperatorLaunches>& operatorLaunches(const Run& run);

bool hasOperators(const Run& run);

/// Where a kernel's variants have most of their time; null if it has no operator.
const OperatorLaunches* mainLaunchesOf(const Run& run, std::span<const KernelId> variants);

} // namespace wg
