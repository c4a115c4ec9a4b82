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

/// The same for any shape.
std::optional<Occupancy> occupancyOf(const DeviceRecord& device, const ShapeRecord& shape);

/// The least change to a launch that fits more warps on an SM.
struct OccupancyStep {
    double theoretical = 0;
    std::optional<std::uint32_t> mostRegisters; ///< These are set only where they must change.
    std::optional<std::uint32_t> mostSharedBytes;
    std::optional<std::uint32_t> threadsPerBlock;
};

/// Nothing if the SM is full.
std::optional<OccupancyStep> nextOccupancyStep(const DeviceRecord& device, const ShapeRecord& shape);

/// "For 62.5%, 8 registers must go (48 at most)."
std::string describeOccupancyStep(const ShapeRecord& shape, const OccupancyStep& step);

/// "registers", "shared memory", "block size" or "nothing".
const char* limiterName(OccupancyLimiter limiter);

} // namespace wg
