#pragma once

#include "core/store/run.h"

namespace wg {

enum class OccupancyLimiter : std::uint8_t { None, Registers, SharedMemory, BlockSize };

/// What a launch shape allows, from the trace alone. All are upper bounds on what the hardware achieves.
struct Occupancy {
    int blocksPerSm = 0;
    double theoretical = 0; ///< Warps that fit on an SM, as a share of its maximum.
    OccupancyLimiter limiter{};
    double waves = 0;   ///< The grid, in units of what the whole GPU holds at once.
    double smShare = 0; ///< The share of the SMs that get a block.
    double fill = 0;    ///< The share of the GPU's warp slots that the launch can fill.
};

/// Nothing if the recording lacks the launch shape or the GPU's limits.
std::optional<Occupancy> occupancyOf(const Run& run, KernelId kernel);

/// "registers", "shared memory", "block size" or "nothing".
const char* limiterName(OccupancyLimiter limiter);

} // namespace wg
