#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The work that a PyTorch operator must do, from its inputs alone.

namespace wg {

/// Its lists are written as in operator_names.h, and are empty where the run lacks them.
struct OperatorInputs {
    std::string_view name;
    std::string_view shapes;
    std::string_view dtypes;
    std::string_view values;
    std::string_view layouts;
};

enum class OperatorCategory : std::uint8_t {
    MatrixProduct,
    Convolution,
    Attention,
    Normalisation,
    Elementwise,
    Reduction,
    DataMovement,
    Optimiser,
    Communication,
    Compiled, ///< A kernel of torch.compile or XLA.
    Custom,   ///< An extension's operator, or a kernel that Python code launched with none.
    Other,
};

/// "Matrix product" and so on.
const char* categoryName(OperatorCategory category);

OperatorCategory categoryOf(std::string_view name);

struct InputTensor {
    std::vector<double> shape;
    std::string_view type;   ///< "bf16" and so on. Empty if the run lacks it, as is `layout`.
    std::string_view layout; ///< As layoutName() gives it.
    double elementBytes = 0;

    double elements() const;
};

/// The inputs that are tensors of one dimension or more, in order.
std::vector<InputTensor> tensorsOf(const OperatorInputs& inputs);

/// Its tensors, as people write them: "bf16[8192, 768], bf16[768, 50257] transposed".
std::string describeTensors(const OperatorInputs& inputs);

/// That of its first tensor that has two dimensions or more, as "bf16". Empty if it is not known.
std::string_view matrixType(const OperatorInputs& inputs);

struct OperatorWork {
    /// Of matrix products, convolutions and attention: two for each multiply-add. A causal mask takes none off.
    std::optional<double> flops;

    /// Each input read once, and the result written once.
    std::optional<double> bytes;
};

/// Both are empty for an operator that is not known, or whose inputs are not what it takes.
OperatorWork workOf(const OperatorInputs& inputs);

} // namespace wg
