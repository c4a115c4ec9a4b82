#pragma once

#include "core/capture/stacks/flat_cache.h"

#include <string_view>

namespace wg {

/// What the name of one of PyTorch's ranges says about it.
struct OperatorTraits {
    enum class Role : std::uint8_t {
        Computes,
        Delegates, ///< It often returns its input, and otherwise calls another operator at once.
        Metadata,  ///< It only makes a view, allocates, or answers a question. Other operators call it often.
        BackwardNode,
        Detour, ///< In newer versions, an operator's way through Python has a range too.
    };

    std::uint64_t nameHash = 0;
    Role role{};
    bool isAten = false;
    bool needsValues = false; ///< Its FLOPs depend on arguments that are not tensors.
};

/// A step has thousands of operators, but few names. One thread at a time.
class OperatorTraitsCache {
public:
    OperatorTraits of(std::string_view name);

private:
    FlatCache<OperatorTraits, 12> m_known;
};

} // namespace wg
