#pragma once

#include "core/base/result.h"

#include <nvml.h>

// clang-format off
#define WG_NVML_FUNCTIONS(X) \
    X(nvmlInit_v2) X(nvmlSystemGetDriverVersion) X(nvmlDeviceGetHandleByUUID) X(nvmlDeviceGetUtilizationRates) \
    X(nvmlDeviceGetPowerUsage) X(nvmlDeviceGetFanSpeed) X(nvmlDeviceGetClockInfo) X(nvmlDeviceGetMemoryInfo) \
    X(nvmlDeviceGetComputeRunningProcesses_v3) X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) \
    X(nvmlDeviceGetCurrPcieLinkGeneration) X(nvmlDeviceGetCurrPcieLinkWidth) \
    X(nvmlGpmQueryDeviceSupport) X(nvmlGpmSampleAlloc) X(nvmlGpmSampleFree) X(nvmlGpmSampleGet) X(nvmlGpmMetricsGet)
// clang-format on

namespace wg {

/// The one seam to NVML, which comes with the driver. A function that the driver lacks is null.
struct Nvml {
#define WG_DECLARE(name) decltype(&::name) name = nullptr; // NOLINT(bugprone-macro-parentheses): declares a member
    WG_NVML_FUNCTIONS(WG_DECLARE)
#undef WG_DECLARE

    // CUDA 13 deprecates these two, but their successors are missing from older drivers.
    nvmlReturn_t (*getTemperature)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*) = nullptr;
    nvmlReturn_t (*getThrottleReasons)(nvmlDevice_t, unsigned long long*) = nullptr;

    /// Loads and initialises the library.
    static Result<Nvml> load();

    /// Calls one of the functions above, and returns whether it exists and succeeded.
    template <class Function, class... Arguments>
    static bool call(Function function, Arguments... arguments)
    {
        return function && function(arguments...) == NVML_SUCCESS;
    }
};

/// Such as "580.95.05", or "" without a driver. Much quicker than starting NVML.
std::string driverRelease();

} // namespace wg
