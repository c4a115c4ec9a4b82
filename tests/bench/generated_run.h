#pragma once

#include "core/format/chunk.h"

namespace wg::bench {

/// Writes a made-up training run of at least `events` events, the same for the same seed. It has 40 lanes: four ranks,
/// each with a GPU, six streams, graph streams that overlap, two launching threads and NVTX ranges three deep. Kernels
/// last from a microsecond to milliseconds, and a few kernels and gaps are a thousand times longer than most.
void generateRun(ChunkSink& sink, std::uint64_t events, std::uint64_t seed);

} // namespace wg::bench
