#include "core/format/names/operator_names.h"

#include <algorithm>

namespace wg {

std::optional<NvtxOperator> asNvtxOperator(std::string_view range)
{
    constexpr std::string_view sizesLabel = ", sizes = ";
    const std::size_t sizes = range.find(sizesLabel);
    const std::size_t nameEnd = std::min(range.find(", seq = "), range.find(", op_id = "));
    if (nameEnd == std::string_view::npos || nameEnd == 0)
        return std::nullopt;
    const std::string_view rest = sizes != std::string_view::npos ? range.substr(sizes + sizesLabel.size()) : "";
    return NvtxOperator{range.substr(0, nameEnd), rest.substr(0, rest.find(", input_op_ids"))};
}

} // namespace wg
