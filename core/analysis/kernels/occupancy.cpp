#include "core/analysis/kernels/occupancy.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/hardware.h"

#include <cmath>
#include <cuda_occupancy.h>
#include <ranges>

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
    return occupancyOf(gpuOf(run, run[kernel]), run[kernel].shape);
}

std::optional<Occupancy> occupancyOf(const DeviceRecord& device, const ShapeRecord& shape)
{
    const Kernel variant{.shape = shape};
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

std::optional<OccupancyStep> nextOccupancyStep(const DeviceRecord& device, const ShapeRecord& shape)
{
    const std::optional<Occupancy> now = occupancyOf(device, shape);
    if (!now || now->limiter == OccupancyLimiter::None)
        return std::nullopt;
    const auto threads = static_cast<std::uint32_t>(Kernel{.shape = shape}.threadsPerBlock());
    const std::uint32_t sharedBytes = shape.staticSharedBytes + shape.dynamicSharedBytes;
    const auto with = [&](std::uint32_t itsThreads, std::uint32_t registers, std::uint32_t bytes) {
        const ShapeRecord changed{0, 0, 1, 1, 1, itsThreads, 1, 1, registers, 0, bytes};
        return occupancyOf(device, changed).value_or(Occupancy()).theoretical;
    };
    // The most that still gives more, if the other resource were no limit.
    const auto most = [&](std::uint32_t present, const auto& occupancyWith) {
        return *std::ranges::partition_point(std::views::iota(1U, present + 2), [&](std::uint32_t amount) {
            return amount <= present && occupancyWith(amount) > now->theoretical;
        }) - 1;
    };
    if (with(threads, 1, 0) > now->theoretical) {
        const std::uint32_t registers =
            most(shape.registers, [&](std::uint32_t each) { return with(threads, each, 0); });
        const std::uint32_t bytes = most(sharedBytes, [&](std::uint32_t each) { return with(threads, 1, each); });
        return OccupancyStep{with(threads, registers, bytes),
                             registers < shape.registers ? std::optional(registers) : std::nullopt,
                             bytes < sharedBytes ? std::optional(bytes) : std::nullopt};
    }
    std::optional<OccupancyStep> best;
    const auto distance = [&](std::uint32_t other) { return std::max(other, threads) - std::min(other, threads); };
    for (std::uint32_t other = warpSize; other <= maxThreadsPerBlock; other += warpSize) {
        const double theoretical = with(other, shape.registers, sharedBytes);
        if (theoretical > (best ? best->theoretical : now->theoretical) ||
            (best && theoretical == best->theoretical && distance(other) < distance(best->threadsPerBlock.value_or(0))))
            best = OccupancyStep{.theoretical = theoretical, .threadsPerBlock = other};
    }
    return best;
}

std::string describeOccupancyStep(const ShapeRecord& shape, const OccupancyStep& step)
{
    std::vector<std::string> parts;
    if (step.mostRegisters)
        parts.push_back(formatCounted(shape.registers - *step.mostRegisters, "register") + " must go (" +
                        formatCount(*step.mostRegisters) + " at most)");
    if (step.mostSharedBytes)
        parts.push_back(
            formatCounted(shape.staticSharedBytes + shape.dynamicSharedBytes - *step.mostSharedBytes, "byte") +
            " of shared memory must go (" + formatCount(*step.mostSharedBytes) + " at most)");
    if (step.threadsPerBlock)
        parts.push_back("a block must have " + formatCount(*step.threadsPerBlock) + " threads");
    return "For " + formatPercent(step.theoretical) + ", " + join(parts, " and ") + '.';
}

const char* limiterName(OccupancyLimiter limiter)
{
    constexpr std::array names{"nothing", "registers", "shared memory", "block size"};
    return names.at(static_cast<std::size_t>(limiter));
}

} // namespace wg
