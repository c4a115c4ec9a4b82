#pragma once

#include <optional>
#include <string_view>

// The work that a PyTorch operator must do, from its inputs alone.

namespace wg {

/// Its lists are written as in operator_names.h, and are empty where the run lacks them.
struct OperatorInputs {
    std::string_view name;
    std::string_view shapes;
    std::string_view dtypes;
    std::string_view values;
};

struct OperatorWork {
    /// Of matrix products, convolutions and attention: two for each multiply-add. A causal mask takes none off.
    std::optional<double> flops;

    /// Each input read once, and the result written once.
    std::optional<double> bytes;
};

/// Both are empty for an operator that is not known, or whose inputs are not what it takes.
OperatorWork workOf(const OperatorInputs& inputs);

} // namespace wg
