#pragma once

#include <cstdint>

namespace wg {

constexpr std::uint64_t mixHash(std::uint64_t hash, std::uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

} // namespace wg
