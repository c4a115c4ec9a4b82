#include "core/capture/frameworks/operator_inputs.h"

#include "core/base/text.h"
#include "core/format/names/operator_names.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

/// Each input begins with one of these.
enum Word : std::uint8_t {
    Nothing,
    Scalar,
    ScalarList,
    Tensor,     ///< Then its type, its number of dimensions, its sizes and its strides.
    TensorList, ///< Then a count, and so many inputs.
    Truth,      ///< Then 0 or 1.
    Values,     ///< Then a count, and so many integers.
};

// As in torch.profiler, a longer list of tensors has no shapes.
constexpr std::size_t longestList = 30;
constexpr std::size_t mostInputs = 64;

/// By c10::ScalarType. Empty for the quantised types and the like.
constexpr auto dtypeNames = std::to_array<std::string_view>({"unsigned char",
                                                             "signed char",
                                                             "short int",
                                                             "int",
                                                             "long int",
                                                             "c10::Half",
                                                             "float",
                                                             "double",
                                                             "c10::complex<c10::Half>",
                                                             "c10::complex<float>",
                                                             "c10::complex<double>",
                                                             "bool",
                                                             "",
                                                             "",
                                                             "",
                                                             "c10::BFloat16",
                                                             "",
                                                             "",
                                                             "",
                                                             "",
                                                             "",
                                                             "",
                                                             "",
                                                             "c10::Float8_e5m2",
                                                             "c10::Float8_e4m3fn",
                                                             "c10::Float8_e5m2fnuz",
                                                             "c10::Float8_e4m3fnuz",
                                                             "short unsigned int",
                                                             "unsigned int",
                                                             "long unsigned int"});

using Kind = TorchLibrary::ValueKind;

void copyTensor(const TorchLibrary::Tensor& tensor, std::vector<std::int64_t>& words)
{
    if (tensor.dtype >= dtypeNames.size() && tensor.sizes.size() == 1 && tensor.sizes[0] == 0) // It is undefined.
        return words.push_back(Nothing);
    // One by one: for so few words, a call to memmove costs more.
    for (const std::int64_t word : {std::int64_t{Tensor}, std::int64_t{tensor.dtype}, std::ssize(tensor.sizes)})
        words.push_back(word);
    for (const auto& numbers : {tensor.sizes, tensor.strides}) {
        for (const std::int64_t number : numbers)
            words.push_back(number);
    }
}

std::int64_t numberOf(const TorchLibrary& torch, const TorchValue& value)
{
    return static_cast<std::int64_t>(torch.kindOf(value) == Kind::Truth ? value.payload & 1 : value.payload);
}

void copyList(const TorchLibrary& torch, std::span<const TorchValue> list, bool withValues,
              std::vector<std::int64_t>& words)
{
    const auto isTensor = [&](const TorchValue& value) { return torch.kindOf(value) == Kind::Tensor; };
    const auto isNumber = [&](const TorchValue& value) {
        return torch.kindOf(value) == Kind::Integer || torch.kindOf(value) == Kind::Truth;
    };
    if (std::ranges::any_of(list, isTensor)) {
        list = list.first(list.size() <= longestList ? list.size() : 0);
        words.insert(words.end(), {TensorList, std::ssize(list)});
        for (const TorchValue& value : list)
            isTensor(value) ? copyTensor(torch.tensor(value), words) : words.push_back(Nothing);
    } else if (withValues && std::ranges::all_of(list, isNumber)) {
        words.insert(words.end(), {Values, std::ssize(list)});
        for (const TorchValue& value : list)
            words.push_back(numberOf(torch, value));
    } else {
        words.push_back(ScalarList);
    }
}

std::string listOf(const std::vector<std::string>& entries)
{
    return '[' + join(entries, ", ") + ']';
}

std::string listOf(std::span<const std::int64_t> numbers)
{
    std::vector<std::string> entries;
    for (const std::int64_t number : numbers)
        entries.push_back(std::to_string(number));
    return listOf(entries);
}

struct Input {
    std::string dtype;
    std::string shape = "[]";
    std::string layout;
    std::string value;
};

/// Takes one input off the front of `words`.
Input takeInput(std::span<const std::int64_t>& words)
{
    const auto take = [&](std::int64_t count) {
        return std::exchange(words, words.subspan(static_cast<std::size_t>(count)))
            .first(static_cast<std::size_t>(count));
    };
    switch (take(1)[0]) {
    case Tensor: {
        const auto dtype = static_cast<std::size_t>(take(1)[0]);
        const auto sizes = take(take(1)[0]);
        const bool isNamed = dtype < dtypeNames.size() && !dtypeNames.at(dtype).empty();
        return {isNamed ? std::string(dtypeNames.at(dtype)) : "type " + std::to_string(dtype), listOf(sizes),
                std::string(layoutName(sizes, take(std::ssize(sizes))))};
    }
    case TensorList: {
        std::vector<std::string> shapes(static_cast<std::size_t>(take(1)[0]));
        for (std::string& shape : shapes)
            shape = takeInput(words).shape;
        return {"TensorList", listOf(shapes)};
    }
    case Truth:
        return {.dtype = "Scalar", .value = take(1)[0] != 0 ? "True" : "False"};
    case Values:
        return {.dtype = "ScalarList", .value = listOf(take(take(1)[0]))};
    case Scalar:
        return {"Scalar"};
    case ScalarList:
        return {"ScalarList"};
    default:
        return {};
    }
}

} // namespace

void copyInputs(const TorchLibrary& torch, const TorchRecord& record, bool withValues, std::vector<std::int64_t>& words)
{
    const std::span<const TorchValue> inputs = torch.inputs(record);
    for (const TorchValue& value : inputs.first(std::min(inputs.size(), mostInputs))) {
        const Kind kind = torch.kindOf(value);
        if (kind == Kind::Tensor)
            copyTensor(torch.tensor(value), words);
        else if (kind == Kind::List)
            copyList(torch, TorchLibrary::list(value), withValues, words);
        else if (kind == Kind::Truth && withValues)
            words.insert(words.end(), {Truth, numberOf(torch, value)});
        else
            words.push_back(kind == Kind::Other ? Nothing : Scalar);
    }
}

void describeInputs(std::span<const std::int64_t> words, FrameRecord& frame)
{
    std::vector<Input> inputs;
    while (!words.empty())
        inputs.push_back(takeInput(words));
    const auto column = [&](std::string Input::* part) {
        std::vector<std::string> entries;
        entries.reserve(inputs.size());
        for (const Input& input : inputs)
            entries.push_back(input.*part);
        return std::ranges::all_of(entries, &std::string::empty) ? "" : listOf(entries);
    };
    frame.shapes = column(&Input::shape);
    frame.dtypes = column(&Input::dtype);
    frame.layouts = column(&Input::layout);
    frame.values = column(&Input::value);
}

} // namespace wg
