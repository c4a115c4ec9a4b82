#include "core/analysis/operators/operator_work.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>

namespace wg {
namespace {

using Shape = std::vector<double>;

/// The entries of "[a, [b, c], d]".
std::vector<std::string_view> entriesOf(std::string_view list)
{
    std::vector<std::string_view> entries;
    int depth = 0;
    for (std::size_t i = 0, begin = 1; i < list.size(); ++i) {
        depth += list[i] == '[' ? 1 : list[i] == ']' ? -1 : 0;
        if (i >= begin && ((list[i] == ',' && depth == 1) || (list[i] == ']' && depth == 0))) {
            entries.push_back(trim(list.substr(begin, i - begin)));
            begin = i + 1;
        }
    }
    return entries;
}

/// Empty unless it is a list of numbers and truth values.
Shape numbersOf(std::string_view list)
{
    Shape numbers;
    for (const std::string_view entry : entriesOf(list)) {
        std::uint64_t number = entry == "True" ? 1 : 0;
        if (entry != "True" && entry != "False" &&
            std::from_chars(entry.begin(), entry.end(), number).ec != std::errc())
            return {};
        numbers.push_back(static_cast<double>(number));
    }
    return numbers;
}

double product(std::span<const double> extents)
{
    return std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies());
}

/// 0 for what is no tensor.
double elementBytes(std::string_view dtype)
{
    constexpr auto sizes = std::to_array<std::pair<std::string_view, double>>({{"float", 4},
                                                                               {"c10::BFloat16", 2},
                                                                               {"c10::Half", 2},
                                                                               {"double", 8},
                                                                               {"long int", 8},
                                                                               {"long", 8},
                                                                               {"int", 4},
                                                                               {"short int", 2},
                                                                               {"bool", 1},
                                                                               {"unsigned char", 1},
                                                                               {"signed char", 1}});
    const auto found = std::ranges::find(sizes, dtype, [](const auto& entry) { return entry.first; });
    return found != sizes.end() ? found->second : dtype.starts_with("c10::Float8") ? 1 : 0;
}

class Inputs {
public:
    explicit Inputs(const OperatorInputs& inputs)
        : m_dtypes(entriesOf(inputs.dtypes)), m_values(entriesOf(inputs.values))
    {
        for (const std::string_view shape : entriesOf(inputs.shapes))
            m_shapes.push_back(numbersOf(shape));
    }

    Shape shape(std::size_t i) const { return i < m_shapes.size() ? m_shapes[i] : Shape(); }
    std::string_view value(std::size_t i) const { return i < m_values.size() ? m_values[i] : ""; }

    /// The shape to which all inputs broadcast, as a number of elements.
    double broadcastElements() const
    {
        Shape fromLast;
        for (const Shape& each : m_shapes) {
            fromLast.resize(std::max(fromLast.size(), each.size()), 1);
            for (std::size_t i = 0; i < each.size(); ++i)
                fromLast[i] = std::max(fromLast[i], each[each.size() - 1 - i]);
        }
        return product(fromLast);
    }

    /// With a result of so many elements, of the type of input `like`.
    std::optional<double> bytes(double resultElements, std::size_t like = 0) const
    {
        if (m_dtypes.size() != m_shapes.size() || like >= m_dtypes.size() || elementBytes(m_dtypes[like]) == 0)
            return std::nullopt;
        double total = resultElements * elementBytes(m_dtypes[like]);
        for (std::size_t i = 0; i < m_shapes.size(); ++i) {
            if (!m_shapes[i].empty() && elementBytes(m_dtypes[i]) == 0)
                return std::nullopt;
            total += product(m_shapes[i]) * elementBytes(m_dtypes[i]);
        }
        return total;
    }

private:
    std::vector<Shape> m_shapes;
    std::vector<std::string_view> m_dtypes;
    std::vector<std::string_view> m_values;
};

template <std::size_t First>
OperatorWork matrixProduct(const Inputs& inputs)
{
    const Shape a = inputs.shape(First);
    const Shape b = inputs.shape(First + 1);
    if (a.size() < 2 || b.size() != a.size())
        return {};
    return {2 * product(a) * b.back(), inputs.bytes(product(std::span(a).first(a.size() - 1)) * b.back(), First)};
}

/// Of the forward pass, and of each gradient. `positions` is the output, or for a transposed convolution the input.
double convolutionFlops(const Shape& positions, const Shape& weight)
{
    return 2 * positions[0] * product(std::span(positions).subspan(2)) * product(weight);
}

/// input, weight, bias, stride, padding, dilation, transposed, output padding, groups
OperatorWork convolution(const Inputs& inputs)
{
    const Shape input = inputs.shape(0);
    const Shape weight = inputs.shape(1);
    if (input.size() < 3 || weight.size() != input.size() || inputs.value(6).empty())
        return {};
    if (inputs.value(6) == "True")
        return {convolutionFlops(input, weight), std::nullopt};
    const std::array settings{numbersOf(inputs.value(3)), numbersOf(inputs.value(4)), numbersOf(inputs.value(5))};
    if (std::ranges::any_of(settings, &Shape::empty))
        return {};
    Shape output{input[0], weight[0]};
    for (std::size_t i = 2; i < input.size(); ++i) {
        const auto along = [i](const Shape& list) { return list[std::min(i - 2, list.size() - 1)]; };
        const double reach = input[i] + 2 * along(settings[1]) - along(settings[2]) * (weight[i] - 1) - 1;
        output.push_back(std::max(std::floor(reach / std::max(along(settings[0]), 1.0)) + 1, 0.0));
    }
    return {convolutionFlops(output, weight), inputs.bytes(product(output))};
}

/// The output's gradient, input, weight, bias sizes, the same six settings, and which gradients are wanted.
OperatorWork convolutionBackward(const Inputs& inputs)
{
    const Shape positions = inputs.shape(inputs.value(7) == "True" ? 1 : 0);
    const Shape wanted = numbersOf(inputs.value(10));
    if (positions.size() < 3 || wanted.size() < 2)
        return {};
    return {(wanted[0] + wanted[1]) * convolutionFlops(positions, inputs.shape(2)),
            inputs.bytes(wanted[0] * product(inputs.shape(1)) + wanted[1] * product(inputs.shape(2)))};
}

/// Queries, keys and values are [batch, heads, length, width]. The backward pass computes the scores again.
template <bool Backward>
OperatorWork attention(const Inputs& inputs)
{
    constexpr std::size_t first = Backward ? 1 : 0;
    const Shape query = inputs.shape(first);
    const Shape key = inputs.shape(first + 1);
    const Shape value = inputs.shape(first + 2);
    if (query.size() != 4 || key.size() != 4 || value.size() != 4)
        return {};
    const double rows = query[0] * query[1] * query[2];
    return {2 * rows * key[2] * (Backward ? 3 * query[3] + 2 * value[3] : query[3] + value[3]),
            inputs.bytes(Backward ? product(query) + product(key) + product(value) : rows * value[3])};
}

OperatorWork elementwise(const Inputs& inputs)
{
    return {std::nullopt, inputs.bytes(inputs.broadcastElements())};
}

/// A copy or a fill has its result among its inputs, and that of a reduction is small.
OperatorWork inputsAlone(const Inputs& inputs)
{
    return {std::nullopt, inputs.bytes(0)};
}

OperatorWork normalisation(const Inputs& inputs)
{
    return {std::nullopt, inputs.bytes(product(inputs.shape(0)))};
}

struct Family {
    OperatorWork (*work)(const Inputs&);
    std::string_view names; ///< Between spaces, without "aten::" and without the "_" of a form that works in place.
};

constexpr auto families = std::to_array<Family>({
    {matrixProduct<0>, " mm bmm _scaled_mm _int_mm "},
    {matrixProduct<1>, " addmm baddbmm _addmm_activation "},
    {convolution, " convolution _convolution "},
    {convolutionBackward, " convolution_backward "},
    {attention<false>, " _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
                       "_scaled_dot_product_cudnn_attention "},
    {attention<true>, " _scaled_dot_product_flash_attention_backward _scaled_dot_product_efficient_attention_backward "
                      "_scaled_dot_product_cudnn_attention_backward "},
    {elementwise,
     " add sub mul div pow neg exp log sqrt rsqrt sin cos tanh sigmoid relu gelu silu clamp clamp_min addcmul addcdiv "
     "lerp masked_fill threshold_backward gelu_backward silu_backward tanh_backward sigmoid_backward "},
    {inputsAlone, " copy fill sum mean amax amin max min argmax norm linalg_vector_norm "},
    {normalisation,
     " native_layer_norm native_layer_norm_backward native_batch_norm native_batch_norm_backward cudnn_batch_norm "
     "cudnn_batch_norm_backward native_group_norm _fused_rms_norm _softmax _log_softmax _softmax_backward_data "
     "_log_softmax_backward_data "},
});

} // namespace

OperatorWork workOf(const OperatorInputs& inputs)
{
    constexpr std::string_view prefix = "aten::";
    std::string_view name = inputs.name;
    if (!name.starts_with(prefix) || inputs.shapes.empty() || contains(name, " "))
        return {};
    name.remove_prefix(prefix.size());
    name.remove_suffix(name.ends_with('_') ? 1 : 0);
    const std::string word = std::string(" ").append(name).append(" ");
    const auto family = std::ranges::find_if(families, [&](const Family& each) { return contains(each.names, word); });
    return family != families.end() ? family->work(Inputs(inputs)) : OperatorWork();
}

} // namespace wg
