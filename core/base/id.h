#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace wg {

/// An index into one table. Each Tag makes a distinct type; the default value means "none".
template <class Tag>
class Id {
public:
    constexpr Id() = default;
    constexpr explicit Id(std::size_t index) : m_index(static_cast<std::uint32_t>(index)) {}

    constexpr std::uint32_t index() const { return m_index; }
    constexpr bool valid() const { return m_index != none; }
    constexpr auto operator<=>(const Id&) const = default;

private:
    static constexpr std::uint32_t none = UINT32_MAX;
    std::uint32_t m_index = none;
};

} // namespace wg
