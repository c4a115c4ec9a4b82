#pragma once

#include "core/base/time.h"

#include <optional>
#include <string_view>

namespace wg {

/// A JSON number times 10^`shift`, rounded to the nearest integer. It works on the digits, since microseconds since
/// 1970 with three decimals do not fit a double. Nothing for other text, or for a result beyond ±4e18.
std::optional<std::int64_t> scaledNumber(std::string_view text, int shift = 0);

inline std::optional<TimeNs> microsecondsToNs(std::string_view text)
{
    return scaledNumber(text, 3);
}

/// For an id or a count; 0 if the text is no number.
inline std::uint32_t smallNumber(std::string_view text)
{
    return static_cast<std::uint32_t>(scaledNumber(text).value_or(0));
}

} // namespace wg
