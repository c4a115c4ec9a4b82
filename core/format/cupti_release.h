#pragma once

#include <cstdint>
#include <string>

namespace wg {

/// "12.9" or "13.0" for CUPTI's API version.
inline std::string cuptiRelease(std::uint32_t version)
{
    if (version >= 130000)
        return std::to_string(version / 10000) + '.' + std::to_string(version / 100 % 100);
    if (version >= 26)
        return version == 26 ? "12.8" : "12.9";
    return "12." + std::to_string(version < 20 ? 0 : version - 18);
}

} // namespace wg
