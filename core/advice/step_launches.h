#pragma once

#include "core/analysis/operators/operator_launches.h"
#include "core/model/graph/graph.h"

namespace wg {

/// A kernel that is launched from one place, with one set of inputs.
struct LaunchSite {
    KernelId kernel;
    StackId stack;
    std::string_view kernelName;
    OperatorLaunches operation;       ///< Its inputs have no name if the run has no operators.
    std::vector<InputTensor> tensors; ///< Of the innermost operator.
    OperatorWork work;                ///< Of one call of the operator around it whose work is known.
    double timeNs = 0;                ///< Of all its launches here.
    double count = 0;

    double meanNs() const { return timeNs / count; }

    /// Whether its innermost operator is one of these. Each is written without "aten::".
    bool is(std::initializer_list<std::string_view> operators) const;
};

/// The kernels of a few steps in the order in which they ran, each with its operator.
struct StepLaunches {
    StepLaunches(const Run& run, const Graph& graph);

    std::vector<LaunchSite> sites;
    std::vector<std::size_t> order; ///< Indexes into `sites`.
};

} // namespace wg
