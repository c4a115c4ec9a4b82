#include "core/capture/frameworks/operator_traits.h"

#include "core/base/text.h"
#include "core/format/names/operator_names.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

using Role = OperatorTraits::Role;

constexpr auto metadataOperators = std::to_array<std::string_view>(
    {"aten::as_strided", "aten::transpose", "aten::t", "aten::view", "aten::_unsafe_view", "aten::_reshape_alias",
     "aten::expand", "aten::permute", "aten::slice", "aten::select", "aten::squeeze", "aten::unsqueeze", "aten::detach",
     "detach", "aten::result_type", "aten::empty", "aten::empty_like", "aten::empty_strided"});

constexpr auto delegatingOperators = std::to_array<std::string_view>({"aten::to", "aten::reshape", "aten::contiguous"});

Role roleOf(std::string_view name)
{
    if (name.starts_with(backwardNodePrefix))
        return Role::BackwardNode;
    if (name == "PythonDispatchMode" || name == "PythonSubclass")
        return Role::Detour;
    if (std::ranges::count(metadataOperators, name) > 0)
        return Role::Metadata;
    return std::ranges::count(delegatingOperators, name) > 0 ? Role::Delegates : Role::Computes;
}

} // namespace

OperatorTraits OperatorTraitsCache::of(std::string_view name)
{
    const std::uint64_t hash = std::hash<std::string_view>{}(name);
    return m_known.get(hash, [&] {
        return OperatorTraits{hash, roleOf(name), name.starts_with("aten::"), contains(name, "convolution")};
    });
}

} // namespace wg
