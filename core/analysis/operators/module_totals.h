#pragma once

#include "core/analysis/operators/operator_launches.h"

namespace wg {

/// The GPU work of a torch.nn.Module, with that of its children. Its texts are the run's.
struct ModuleTotal {
    std::string_view root; ///< The model that it is a part of.
    std::string_view name; ///< As in named_modules(), so empty for the model itself.
    std::string_view className;
    DurationNs forwardNs = 0;
    DurationNs backwardNs = 0;
    DurationNs ownNs = 0; ///< Of both, outside its children.
    double share = 0;     ///< Of all GPU work.
    std::optional<double> flops;
    OperatorLaunches main;             ///< Its largest part.
    std::vector<ModuleTotal> children; ///< Most time first.

    DurationNs totalNs() const { return forwardNs + backwardNs; }
};

/// The models, most time first. The same module in several processes is one.
std::vector<ModuleTotal> moduleTotals(const Run& run, std::span<const OperatorLaunches> launches);

/// All modules without their children, most time first.
std::vector<ModuleTotal> flattenModules(const std::vector<ModuleTotal>& models);

/// The name of the innermost module of a launch; for a model itself, its class. Empty if there is none.
std::string_view moduleNameOf(const Run& run, const Origin& origin);

/// "aten::mm bf16[8, 4], bf16[4, 2] in lm_head, backward (train.py:12)".
std::string describeOperator(const Run& run, const OperatorLaunches& launches);

} // namespace wg
