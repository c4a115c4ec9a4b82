#pragma once

#include <cstddef>
#include <cstdint>

namespace c10 {

struct Device {
    std::int8_t type = 1;
    std::int8_t index = 0;
};

void reportMemoryUsageToProfiler(void* address, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                                 Device device);
void reportOutOfMemoryToProfiler(std::int64_t bytes, std::size_t allocated, std::size_t reserved, Device device);

} // namespace c10
