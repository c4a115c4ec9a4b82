#include "core/capture/cupti/driver_api.h"

#include "core/base/system/shared_library.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

/// As nvidia-smi and NVML write it.
std::string formatUuid(const CUuuid& uuid, bool isSlice)
{
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = isSlice ? "MIG" : "GPU";
    for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
        if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10)
            text += '-';
        const auto byte = static_cast<unsigned char>(uuid.bytes[i]);
        text += {digits[byte >> 4], digits[byte & 15]};
    }
    return text;
}

} // namespace

Result<Driver> Driver::load()
{
    const auto library = SharedLibrary::open("libcuda.so.1");
    if (!library)
        return Error{"no NVIDIA driver was found (libcuda.so.1 does not load)"};
    Driver d;
    library->bind(d.graphGetNodes, "cuGraphGetNodes");
    library->bind(d.graphGetEdges, "cuGraphGetEdges");
    library->bind(d.graphGetEdgesWithData, "cuGraphGetEdges_v2");
    library->bind(d.graphNodeGetType, "cuGraphNodeGetType");
    library->bind(d.ctxRecordEvent, "cuCtxRecordEvent");
    library->bind(d.funcGetParamInfo, "cuFuncGetParamInfo");
    library->bind(d.kernelGetParamInfo, "cuKernelGetParamInfo");
    if (library->bind(d.init, "cuInit") && library->bind(d.getVersion, "cuDriverGetVersion") &&
        library->bind(d.getErrorName, "cuGetErrorName") && library->bind(d.deviceGetCount, "cuDeviceGetCount") &&
        library->bind(d.deviceGetName, "cuDeviceGetName") && library->bind(d.cardGetUuid, "cuDeviceGetUuid") &&
        library->bind(d.deviceGetUuid, "cuDeviceGetUuid_v2") &&
        library->bind(d.deviceGetAttribute, "cuDeviceGetAttribute") &&
        library->bind(d.deviceTotalMem, "cuDeviceTotalMem_v2") &&
        library->bind(d.primaryCtxRetain, "cuDevicePrimaryCtxRetain") &&
        library->bind(d.primaryCtxRelease, "cuDevicePrimaryCtxRelease_v2") &&
        library->bind(d.primaryCtxGetState, "cuDevicePrimaryCtxGetState") &&
        library->bind(d.ctxSetCurrent, "cuCtxSetCurrent") && library->bind(d.ctxSynchronize, "cuCtxSynchronize") &&
        library->bind(d.ctxGetCurrent, "cuCtxGetCurrent") && library->bind(d.memGetInfo, "cuMemGetInfo_v2") &&
        library->bind(d.memGetAddressRange, "cuMemGetAddressRange_v2") &&
        library->bind(d.eventCreate, "cuEventCreate") && library->bind(d.eventDestroy, "cuEventDestroy_v2") &&
        library->bind(d.eventRecord, "cuEventRecord") && library->bind(d.eventQuery, "cuEventQuery") &&
        library->bind(d.profilerStart, "cuProfilerStart") && library->bind(d.profilerStop, "cuProfilerStop"))
        return d;
    return Error{"the NVIDIA driver is too old: CUDA 12 needs driver 525 or later"};
}

std::uint32_t Driver::version() const
{
    int number = 0;
    return getVersion(&number) == CUDA_SUCCESS ? static_cast<std::uint32_t>(number) : 0;
}

std::vector<CUdevice> Driver::devicesInUse() const
{
    int count = 0;
    deviceGetCount(&count);
    std::vector<CUdevice> devices;
    for (CUdevice device = 0; device < count; ++device) {
        unsigned flags = 0;
        if (int active = 0; primaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active != 0)
            devices.push_back(device);
    }
    return devices;
}

DeviceRecord Driver::describeDevice(std::uint32_t ordinal) const
{
    const auto device = static_cast<CUdevice>(ordinal);
    const auto attribute = [&](CUdevice_attribute which) {
        int value = 0;
        return deviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? static_cast<std::uint32_t>(value) : 0;
    };
    std::array<char, 256> name{};
    deviceGetName(name.data(), static_cast<int>(name.size() - 1), device);
    CUuuid uuid{};
    CUuuid card{};
    const bool hasUuid = deviceGetUuid(&uuid, device) == CUDA_SUCCESS && cardGetUuid(&card, device) == CUDA_SUCCESS;
    std::size_t memoryBytes = 0;
    deviceTotalMem(&memoryBytes, device);
    return {
        .ordinal = ordinal,
        .name = name.data(),
        .uuid = hasUuid ? formatUuid(uuid, !std::ranges::equal(uuid.bytes, card.bytes)) : "",
        .computeMajor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .computeMinor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .smCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .maxThreadsPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .maxBlocksPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        .registersPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
        .sharedBytesPerSm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .maxSharedBytesPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .reservedSharedBytesPerBlock = attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
        .l2Bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
        .memoryBytes = memoryBytes,
        .smClockKhz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .memoryClockKhz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
        .memoryBusBits = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
    };
}

} // namespace wg
