#pragma once

#include "core/format/framing.h"

// Kept apart from framing.h so that the injected library, which never compresses, does not link zstd.

namespace wg {

/// The chunk as a frame, compressed if that makes it smaller.
std::string frameCompressed(const Chunk& chunk);

Result<Chunk> unpackFrame(const Frame& frame);

} // namespace wg
