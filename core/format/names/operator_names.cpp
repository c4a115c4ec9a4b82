#include "core/format/names/operator_names.h"

#include "core/base/system/file.h"
#include "core/base/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace wg {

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

std::string layoutsOf(std::string_view shapes, std::string_view strides)
{
    const auto numbersOf = [](std::string_view list) {
        std::vector<std::int64_t> numbers;
        for (const std::string_view entry : entriesOf(list)) {
            if (std::from_chars(entry.begin(), entry.end(), numbers.emplace_back()).ec != std::errc())
                return std::vector<std::int64_t>();
        }
        return numbers;
    };
    const std::vector<std::string_view> eachStrides = entriesOf(strides);
    const std::vector<std::string_view> eachShape = eachStrides.empty() ? eachStrides : entriesOf(shapes);
    std::vector<std::string> layouts;
    for (std::size_t i = 0; i < std::min(eachShape.size(), eachStrides.size()); ++i) {
        const std::vector<std::int64_t> sizes = numbersOf(eachShape[i]);
        layouts.emplace_back(sizes.empty() ? "" : layoutName(sizes, numbersOf(eachStrides[i])));
    }
    return layouts.empty() ? "" : '[' + join(layouts, ", ") + ']';
}

std::string_view layoutName(std::span<const std::int64_t> sizes, std::span<const std::int64_t> strides)
{
    if (sizes.size() != strides.size())
        return "";
    // Whether the elements have no gaps, with the dimensions from the outermost to the innermost in this order.
    const auto isDense = [&](const std::vector<std::size_t>& order) {
        std::uint64_t expected = 1;
        for (auto i = order.rbegin(); i != order.rend(); expected *= static_cast<std::uint64_t>(sizes[*i++])) {
            if (sizes[*i] > 1 && static_cast<std::uint64_t>(strides[*i]) != expected)
                return false;
        }
        return true;
    };
    std::vector<std::size_t> order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    if (isDense(order))
        return "contiguous";
    if (std::ranges::any_of(order, [&](std::size_t i) { return sizes[i] > 1 && strides[i] == 0; }))
        return "broadcast";
    if (order.size() == 4 || order.size() == 5) {
        std::rotate(order.begin() + 1, order.begin() + 2, order.end());
        if (isDense(order))
            return "channels_last";
    }
    std::ranges::sort(order, std::greater(), [&](std::size_t i) { return strides[i]; });
    return isDense(order) ? "transposed" : "strided";
}

std::string moduleLabel(const std::string& name, const std::string& className, const std::string& root)
{
    if (!name.empty() && name.find_first_not_of("#.") == std::string::npos) // A bare Sequential's layers.
        return className + " layers";
    return name.empty() ? root : name + " (" + className + ')';
}

std::string withoutLayerNumbers(const std::string& module)
{
    std::vector<std::string> parts = split(module, '.');
    for (std::string& part : parts) {
        const std::size_t last = part.find_last_not_of("0123456789");
        if (last == std::string::npos || (part[last] == '_' && last + 1 < part.size() &&
                                          std::isupper(static_cast<unsigned char>(part.front())) != 0))
            part = part.substr(0, last + 1) + '#'; // An imported trace numbers each class: "Qwen2MLP_3".
    }
    return join(parts, ".");
}

bool isCompiledFile(std::string_view path)
{
    constexpr std::size_t hashLength = 52;
    const std::string_view name = fileName(path);
    return name.starts_with('c') && name.size() == hashLength + 3 && name.ends_with(".py") &&
           std::ranges::all_of(name.substr(0, hashLength), [](unsigned char c) { return std::isalnum(c) != 0; });
}

std::string sourceOperators(std::string_view code, std::uint32_t line)
{
    constexpr std::string_view label = "Original ATen: [";
    constexpr std::size_t furthest = 8;
    const std::vector<std::string> lines = split(code, '\n');
    for (std::size_t above = 1; above <= furthest && above < line && line <= lines.size(); ++above) {
        const std::string_view text = lines[line - 1 - above];
        if (contains(text, ".run(") || contains(text, "extern_kernels.") ||
            contains(text, "torch.ops.")) // The launch before it.
            break;
        if (const std::size_t at = text.find(label); at != std::string_view::npos) {
            const std::string_view list = text.substr(at + label.size());
            std::vector<std::string> names;
            for (std::string name : split(list.substr(0, list.find(']')), ',')) {
                if (const std::size_t dot = name.find('.'); dot != std::string::npos)
                    names.emplace_back(trim(name.replace(dot, 1, "::")));
            }
            return join(names, ", ");
        }
    }
    return "";
}

std::optional<NvtxOperator> asNvtxOperator(std::string_view range)
{
    if (constexpr std::string_view thunk = "TSL: Thunk:#name="; range.starts_with(thunk))
        return NvtxOperator{range.substr(0, range.find(",hlo_op=")).substr(thunk.size()), "", true};
    if (range.starts_with("TSL: XlaModule:") || range.starts_with("TSL: Thunk:"))
        return NvtxOperator{.isXla = true};
    constexpr std::string_view sizesLabel = ", sizes = ";
    const std::size_t sizes = range.find(sizesLabel);
    const std::size_t nameEnd = std::min(range.find(", seq = "), range.find(", op_id = "));
    if (nameEnd == std::string_view::npos || nameEnd == 0)
        return std::nullopt;
    const std::string_view rest = sizes != std::string_view::npos ? range.substr(sizes + sizesLabel.size()) : "";
    return NvtxOperator{range.substr(0, nameEnd), rest.substr(0, rest.find(", input_op_ids"))};
}

} // namespace wg
