#pragma once

#include <optional>
#include <string_view>

// How PyTorch's operators are written in a run.

namespace wg {

/// The arguments of an operator's range. Each is a list with an entry for each input, in Python's notation.
namespace argument {
constexpr std::string_view shapes = "shapes"; ///< [[8, 4], [4, 2], []]
constexpr std::string_view dtypes = "dtypes"; ///< [float, float, Scalar]
constexpr std::string_view values = "values"; ///< Of the inputs that are no tensors; kept only for convolutions.
} // namespace argument

struct NvtxOperator {
    std::string_view name;
    std::string_view shapes; ///< Empty without record_shapes.
};

/// For a range of torch.autograd.profiler.emit_nvtx, such as "aten::mm, seq = 5, op_id = 9, sizes = [[8, 4], [4, 2]]".
std::optional<NvtxOperator> asNvtxOperator(std::string_view range);

} // namespace wg
