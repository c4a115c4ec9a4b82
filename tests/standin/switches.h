#pragma once

#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

// The environment switches of the stand-in libraries; README.md lists them.

namespace standin {

inline std::uint32_t numberSwitch(const char* variable, std::uint32_t fallback)
{
    const char* text = std::getenv(variable);
    return text && *text != '\0' ? static_cast<std::uint32_t>(std::strtoul(text, nullptr, 10)) : fallback;
}

/// Whether the comma-separated STANDIN_FAULTS holds `name`.
inline bool hasFault(std::string_view name)
{
    const char* faults = std::getenv("STANDIN_FAULTS");
    return faults && (',' + std::string(faults) + ',').find(',' + std::string(name) + ',') != std::string::npos;
}

inline std::uint32_t gpuCount()
{
    return numberSwitch("STANDIN_GPUS", 1);
}

inline std::uint64_t nowNs()
{
    timespec time{};
    clock_gettime(CLOCK_REALTIME, &time);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

/// An object that outlives every exit handler, as the state of NVIDIA's libraries does.
template <class T>
T& everlasting()
{
    static T& object = *new T;
    return object;
}

} // namespace standin
