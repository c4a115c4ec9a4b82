#include "core/analysis/operators/operator_work.h"

#include "core/base/text.h"
#include "core/format/names/operator_names.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>

namespace wg {
namespace {

using Shape = std::vector<double>;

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

struct Dtype {
    std::string_view name; ///< As torch.profiler writes it.
    std::string_view shortName;
    double bytes = 0;
};

constexpr auto dtypes = std::to_array<Dtype>({{"float", "fp32", 4},
                                              {"c10::BFloat16", "bf16", 2},
                                              {"c10::Half", "fp16", 2},
                                              {"double", "fp64", 8},
                                              {"long int", "int64", 8},
                                              {"long", "int64", 8},
                                              {"int", "int32", 4},
                                              {"short int", "int16", 2},
                                              {"bool", "bool", 1},
                                              {"unsigned char", "uint8", 1},
                                              {"signed char", "int8", 1}});

Dtype dtypeNamed(std::string_view name)
{
    const auto found = std::ranges::find(dtypes, name, &Dtype::name);
    return found != dtypes.end() ? *found : name.starts_with("c10::Float8") ? Dtype{name, "fp8", 1} : Dtype{name, name};
}

/// 0 for what is no tensor.
double elementBytes(std::string_view dtype)
{
    return dtypeNamed(dtype).bytes;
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

OperatorWork notKnown(const Inputs&)
{
    return {};
}

using Category = OperatorCategory;

struct Family {
    Category category;
    OperatorWork (*work)(const Inputs&);
    std::string_view names; ///< Between spaces, without "aten::" and without the "_" of a form that works in place.
};

constexpr auto families = std::to_array<Family>({
    {Category::MatrixProduct, matrixProduct<0>, " mm bmm _scaled_mm _int_mm "},
    {Category::MatrixProduct, matrixProduct<1>, " addmm baddbmm _addmm_activation "},
    {Category::MatrixProduct, notKnown, " mv addmv dot _grouped_mm _cudnn_rnn _cudnn_rnn_backward "},
    {Category::Convolution, convolution, " convolution _convolution "},
    {Category::Convolution, convolutionBackward, " convolution_backward "},
    {Category::Convolution, notKnown,
     " cudnn_convolution cudnn_convolution_transpose _conv_depthwise2d miopen_convolution "
     "cudnn_convolution_backward_input cudnn_convolution_backward_weight "},
    {Category::Attention, attention<false>,
     " _scaled_dot_product_flash_attention _scaled_dot_product_efficient_attention "
     "_scaled_dot_product_cudnn_attention "},
    {Category::Attention, attention<true>,
     " _scaled_dot_product_flash_attention_backward _scaled_dot_product_efficient_attention_backward "
     "_scaled_dot_product_cudnn_attention_backward "},
    {Category::Attention, notKnown,
     " _flash_attention_forward _flash_attention_backward _efficient_attention_forward "
     "_efficient_attention_backward _cudnn_attention_forward _cudnn_attention_backward "},
    {Category::Elementwise, elementwise,
     " add sub mul div pow neg exp log sqrt rsqrt sin cos tanh sigmoid relu gelu silu clamp clamp_min addcmul addcdiv "
     "lerp masked_fill threshold_backward gelu_backward silu_backward tanh_backward sigmoid_backward abs reciprocal "
     "erf "
     "maximum minimum leaky_relu leaky_relu_backward hardswish hardswish_backward hardtanh hardtanh_backward elu "
     "softplus "
     "native_dropout native_dropout_backward "},
    {Category::Elementwise, notKnown,
     " where eq ne lt le gt ge bitwise_and bitwise_or bitwise_not arange normal uniform "
     "random bernoulli tril triu "},
    {Category::DataMovement, inputsAlone, " copy fill "},
    {Category::DataMovement, notKnown,
     " clone contiguous _to_copy cat zero index index_select gather scatter scatter_add _index_put_impl index_add "
     "index_copy "
     "embedding embedding_dense_backward roll flip _local_scalar_dense "},
    {Category::Reduction, inputsAlone,
     " sum mean amax amin max min argmax argmin norm linalg_vector_norm var std any all "},
    {Category::Reduction, notKnown,
     " cumsum topk sort nll_loss_forward nll_loss_backward max_pool2d_with_indices "
     "max_pool2d_with_indices_backward avg_pool2d avg_pool2d_backward "},
    {Category::Normalisation, normalisation,
     " native_layer_norm native_layer_norm_backward native_batch_norm native_batch_norm_backward cudnn_batch_norm "
     "cudnn_batch_norm_backward native_group_norm native_group_norm_backward _fused_rms_norm _fused_rms_norm_backward "
     "_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data "},
    {Category::Optimiser, notKnown, " _fused_adam _fused_adamw _fused_sgd _fused_adagrad "},
});

const Family* familyOf(std::string_view name)
{
    constexpr std::string_view prefix = "aten::";
    if (!name.starts_with(prefix) || contains(name, " "))
        return nullptr;
    name.remove_prefix(prefix.size());
    name.remove_suffix(name.ends_with('_') ? 1 : 0);
    const std::string word = std::string(" ").append(name).append(" ");
    const auto family = std::ranges::find_if(families, [&](const Family& each) { return contains(each.names, word); });
    return family != families.end() ? &*family : nullptr;
}

} // namespace

const char* categoryName(OperatorCategory category)
{
    constexpr std::array names{"Matrix product", "Convolution", "Attention",     "Normalisation",
                               "Elementwise",    "Reduction",   "Data movement", "Optimiser",
                               "Communication",  "Compiled",    "Custom kernel", "Other"};
    return names.at(static_cast<std::size_t>(category));
}

OperatorCategory categoryOf(std::string_view name)
{
    if (const Family* family = familyOf(name))
        return family->category;
    if (contains(name, "::") && !name.starts_with("aten::") && !name.starts_with("torch::") &&
        !name.starts_with("c10d::"))
        return Category::Custom;
    return name.starts_with("aten::_foreach_") ? Category::Elementwise : Category::Other;
}

std::string describeTensors(const OperatorInputs& inputs)
{
    const std::vector<std::string_view> shapes = entriesOf(inputs.shapes);
    const std::vector<std::string_view> types = entriesOf(inputs.dtypes);
    const std::vector<std::string_view> layouts = entriesOf(inputs.layouts);
    std::vector<std::string> tensors;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const std::string_view type =
            i < types.size() && types[i] != "TensorList" ? dtypeNamed(types[i]).shortName : "";
        const std::string_view layout = i < layouts.size() && layouts[i] != "contiguous" ? layouts[i] : "";
        if (shapes[i] != "[]")
            tensors.push_back(std::string(type).append(shapes[i]).append(layout.empty() ? "" : " ").append(layout));
    }
    return join(tensors, ", ");
}

double InputTensor::elements() const
{
    return product(shape);
}

std::vector<InputTensor> tensorsOf(const OperatorInputs& inputs)
{
    const std::vector<std::string_view> shapes = entriesOf(inputs.shapes);
    const std::vector<std::string_view> types = entriesOf(inputs.dtypes);
    const std::vector<std::string_view> layouts = entriesOf(inputs.layouts);
    std::vector<InputTensor> tensors;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Dtype type = dtypeNamed(i < types.size() ? types[i] : "");
        if (Shape shape = numbersOf(shapes[i]); !shape.empty())
            tensors.push_back({std::move(shape), type.shortName, i < layouts.size() ? layouts[i] : "", type.bytes});
    }
    return tensors;
}

std::string_view matrixType(const OperatorInputs& inputs)
{
    const std::vector<InputTensor> tensors = tensorsOf(inputs);
    const auto matrix = std::ranges::find_if(tensors, [](const InputTensor& each) { return each.shape.size() >= 2; });
    return matrix == tensors.end() ? "" : matrix->type;
}

OperatorWork workOf(const OperatorInputs& inputs)
{
    const Family* family = inputs.shapes.empty() ? nullptr : familyOf(inputs.name);
    return family ? family->work(Inputs(inputs)) : OperatorWork();
}

} // namespace wg
