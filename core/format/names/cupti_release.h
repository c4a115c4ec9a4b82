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

/// Two commands that work as typed, for a CUPTI that is known to do everything. Newer ones give zeros for some
/// counters on a driver that is older than they are.
inline std::string cuptiRemedy(std::uint32_t cudaMajor)
{
    const std::string folder = cudaMajor == 12 ? "~/cupti12" : "~/cupti13";
    return "Run `python3 -m pip install --target " + folder + ' ' +
           (cudaMajor == 12 ? "nvidia-cuda-cupti-cu12==12.9.79" : "nvidia-cuda-cupti==13.0.85") +
           "`, and add `--cupti " + folder + '`';
}

/// The same for the major version of a CUPTI that is known to run here.
inline std::string cuptiRemedyInPlaceOf(std::uint32_t version)
{
    return cuptiRemedy(version >= 130000 ? 13 : 12);
}

} // namespace wg
