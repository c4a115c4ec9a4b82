#include "core/analysis/kernels/occupancy.h"

#include "core/model/hardware.h"

#include <cmath>
#include <cuda_occupancy.h>

namespace wg {
namespace {

constexpr int warpSize = 32;
constexpr int maxThreadsPerBlock = 1024;

/// The file is untrusted, and NVIDIA's calculator works in int.
int bounded(std::uint32_t value)
{
    return static_cast<int>(std::min(value, 1U << 20));
}

cudaOccDeviceProp propertiesOf(const DeviceRecord& device)
{
    cudaOccDeviceProp properties;
    properties.computeMajor = bounded(device.computeMajor);
    properties.computeMinor = bounded(device.computeMinor);
    properties.maxThreadsPerBlock = maxThreadsPerBlock;
    properties.maxThreadsPerMultiprocessor = bounded(device.maxThreadsPerSm);
    properties.regsPerBlock = bounded(device.registersPerSm);
    properties.regsPerMultiprocessor = bounded(device.registersPerSm);
    properties.warpSize = warpSize;
    properties.sharedMemPerBlock = std::size_t{48} << 10;
    properties.sharedMemPerMultiprocessor = device.sharedBytesPerSm;
    properties.numSms = bounded(device.smCount);
    properties.sharedMemPerBlockOptin = device.maxSharedBytesPerBlock;
    properties.reservedSharedMemPerBlock = device.reservedSharedBytesPerBlock;
    return properties;
}

OccupancyLimiter limiterOf(const cudaOccResult& result, double theoretical)
{
    if (theoretical >= 1)
        return OccupancyLimiter::None;
    if ((result.limitingFactors & (OCC_LIMIT_WARPS | OCC_LIMIT_BLOCKS)) != 0)
        return OccupancyLimiter::BlockSize;
    return (result.limitingFactors & OCC_LIMIT_REGISTERS) != 0 ? OccupancyLimiter::Registers
                                                               : OccupancyLimiter::SharedMemory;
}

} // namespace

std::optional<Occupancy> occupancyOf(const Run& run, KernelId kernel)
{
    const Kernel& variant = run[kernel];
    const DeviceRecord device = gpuOf(run, variant);
    const double threads = variant.threadsPerBlock();
    if (variant.blocks() < 1 || threads < 1 || threads > maxThreadsPerBlock || variant.shape.registers > 1024)
        return std::nullopt;

    const cudaOccDeviceProp properties = propertiesOf(device);
    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = maxThreadsPerBlock;
    function.numRegs = bounded(variant.shape.registers);
    function.sharedSizeBytes = variant.shape.staticSharedBytes;
    function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    function.maxDynamicSharedSizeBytes = variant.shape.dynamicSharedBytes;
    function.numBlockBarriers = 1;
    const cudaOccDeviceState state;
    cudaOccResult result{};
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function, &state, static_cast<int>(threads),
                                                variant.shape.dynamicSharedBytes) != CUDA_OCC_SUCCESS ||
        result.activeBlocksPerMultiprocessor <= 0)
        return std::nullopt;

    Occupancy occupancy{.blocksPerSm = result.activeBlocksPerMultiprocessor};
    occupancy.theoretical = occupancy.blocksPerSm * std::ceil(threads / warpSize) * warpSize / device.maxThreadsPerSm;
    occupancy.limiter = limiterOf(result, occupancy.theoretical);
    occupancy.waves = variant.blocks() / occupancy.blocksPerSm / device.smCount;
    occupancy.smShare = std::min(variant.blocks() / device.smCount, 1.0);
    occupancy.fill = occupancy.theoretical * std::min(occupancy.waves, 1.0);
    return occupancy;
}

const char* limiterName(OccupancyLimiter limiter)
{
    constexpr std::array names{"nothing", "registers", "shared memory", "block size"};
    return names.at(static_cast<std::size_t>(limiter));
}

} // namespace wg
