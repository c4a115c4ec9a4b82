#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// How PyTorch's operators are written in a run.

namespace wg {

/// The arguments of an operator's range. Each is a list with an entry for each input, in Python's notation.
namespace argument {
constexpr std::string_view shapes = "shapes";   ///< [[8, 4], [4, 2], []]
constexpr std::string_view dtypes = "dtypes";   ///< [float, float, Scalar]
constexpr std::string_view layouts = "layouts"; ///< [contiguous, transposed, ]
constexpr std::string_view values = "values";   ///< Of the inputs that are no tensors; kept only for convolutions.
} // namespace argument

/// PyTorch's range around a node of the backward pass and the work on its gradients. The node's name follows.
constexpr std::string_view backwardNodePrefix = "autograd::engine::evaluate_function: ";

/// The entries of "[a, [b, c], d]".
std::vector<std::string_view> entriesOf(std::string_view list);

/// The list of layouts for these lists of shapes and strides; empty if there is none.
std::string layoutsOf(std::string_view shapes, std::string_view strides);

/// "contiguous", "channels_last", "transposed", "broadcast" or "strided".
std::string_view layoutName(std::span<const std::int64_t> sizes, std::span<const std::int64_t> strides);

/// "transformer.h.0.mlp (GPT2MLP)", or for a whole model its `root`.
std::string moduleLabel(const std::string& name, const std::string& className, const std::string& root);

/// "h.#.attn" for "h.11.attn", so that the numbered layers of a model are one.
std::string withoutLayerNumbers(const std::string& module);

/// Whether a file is one that torch.compile wrote, which it names by a hash.
bool isCompiledFile(std::string_view path);

/// From the comment that torch.compile puts above a launch, at `line` of its `code`: "aten::add, aten::gelu".
std::string sourceOperators(std::string_view code, std::uint32_t line);

struct NvtxOperator {
    std::string_view name;
    std::string_view shapes; ///< Empty without record_shapes.
    bool isXla = false;      ///< Then the name may be empty.
};

/// For a range of torch.autograd.profiler.emit_nvtx, such as "aten::mm, seq = 5, op_id = 9, sizes = [[8, 4], [4, 2]]",
/// or of XLA, such as "TSL: Thunk:#name=jit(step)/dot_general,hlo_op=dot.1#".
std::optional<NvtxOperator> asNvtxOperator(std::string_view range);

} // namespace wg
