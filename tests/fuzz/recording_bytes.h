#pragma once

#include "core/format/chunk.h"

#include <string_view>
#include <vector>

namespace wg::fuzz {

/// The chunks of a .wgp file, up to any damage.
std::vector<Chunk> chunksOf(std::string_view file);

std::string fileOf(const std::vector<Chunk>& chunks, bool compressed = false);

} // namespace wg::fuzz
