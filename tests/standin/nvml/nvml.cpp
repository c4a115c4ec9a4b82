#include "tests/standin/switches.h"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstdio>

// A GPU that always reports the same figures, and has no fan.

using namespace standin;

namespace {

template <class Value>
nvmlReturn_t give(Value* to, Value value)
{
    *to = value;
    return NVML_SUCCESS;
}

int anything = 0; ///< Handles point here.

} // namespace

nvmlReturn_t nvmlInit_v2()
{
    return hasFault("no-nvml") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned size)
{
    std::snprintf(version, size, "580.0");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device)
{
    if (!std::string_view(uuid).starts_with(hasFault("mig") ? "MIG-a" : "GPU-a"))
        return NVML_ERROR_NOT_FOUND;
    return give(device, reinterpret_cast<nvmlDevice_t>(&anything));
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t /*device*/, nvmlUtilization_t* utilisation)
{
    return give(utilisation, {.gpu = 100, .memory = 20});
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t /*device*/, unsigned* milliwatts)
{
    return give(milliwatts, 250'000U);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t /*device*/, nvmlTemperatureSensors_t /*sensor*/, unsigned* celsius)
{
    return give(celsius, 60U);
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t /*device*/, unsigned* /*percent*/)
{
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*device*/, nvmlClockType_t clock, unsigned* megahertz)
{
    return give(megahertz, clock == NVML_CLOCK_MEM ? 2619U : 1980U);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t /*device*/, unsigned long long* reasons)
{
    return give<unsigned long long>(reasons, hasFault("throttled") ? nvmlClocksEventReasonSwPowerCap : 0);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* generation)
{
    return give(generation, 5U);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* lanes)
{
    return give(lanes, 16U);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t /*device*/, nvmlMemory_t* memory)
{
    return give(memory, {.total = 80ULL << 30, .free = 78ULL << 30, .used = 2ULL << 30});
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t /*device*/, unsigned* count,
                                                     nvmlProcessInfo_t* /*processes*/)
{
    return give(count, hasFault("shared") ? 2U : 1U);
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t /*device*/, nvmlGpmSupport_t* support)
{
    return give(&support->isSupportedDevice, 1U);
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample)
{
    return give(sample, reinterpret_cast<nvmlGpmSample_t>(&anything));
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t /*sample*/)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t /*device*/, nvmlGpmSample_t /*sample*/)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* query)
{
    for (unsigned i = 0; i < query->numMetrics; ++i) {
        query->metrics[i].nvmlReturn = NVML_SUCCESS;
        query->metrics[i].value = query->metrics[i].metricId == NVML_GPM_METRIC_SM_UTIL ? 74 : 62;
    }
    return NVML_SUCCESS;
}
