#pragma once

#include <array>
#include <cstdint>

namespace wg {

/// Raised only for a change that older readers would misread; new chunk types and columns do not need it.
constexpr std::uint32_t formatVersion = 1;

/// The first bytes of a .wgp file. As in PNG, the magic shows when a transfer in text mode has damaged the file.
struct FileHeader {
    std::array<char, 8> magic{'\x89', 'W', 'G', 'P', '\r', '\n', '\x1A', '\n'};
    std::uint32_t version = formatVersion;
    std::uint32_t reserved = 0;
};
static_assert(sizeof(FileHeader) == 16);

} // namespace wg
