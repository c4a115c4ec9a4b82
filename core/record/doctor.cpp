#include "core/record/doctor.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/text.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/driver_api.h"
#include "core/capture/sampling/pc_sampling_session.h"
#include "core/code/nvdisasm_search.h"
#include "core/record/nvml_api.h"
#include "core/record/recorder.h"

#include <fmt/format.h>

namespace wg {
namespace {

void pass(Check& check, std::string detail)
{
    check.result = CheckResult::Passed;
    check.detail = std::move(detail);
}

void fail(Check& check, std::string detail, std::string fix, CheckResult result = CheckResult::Failed)
{
    check.result = result;
    check.detail = std::move(detail);
    check.fix = std::move(fix);
}

/// Our errors read "cause. Remedy".
void failWith(Check& check, const Error& error, const std::string& fallbackFix)
{
    const std::size_t stop = error.message.find(". ");
    fail(check, error.message.substr(0, stop),
         stop == std::string::npos ? fallbackFix : error.message.substr(stop + 2));
}

std::optional<Driver> checkDriver(Check& check)
{
    const std::string fix = "Install NVIDIA's driver, 525 or later (Debian: `sudo apt install nvidia-driver`; Ubuntu: "
                            "`sudo ubuntu-drivers install`). In a container, start it with `--gpus all`";
    const auto driver = Driver::load();
    if (!driver) {
        fail(check, driver.error().message, fix);
        return std::nullopt;
    }
    const std::uint32_t version = driver->version();
    const std::string detail(
        trim(fmt::format("{} for CUDA {}.{}", driverRelease(), version / 1000, version % 1000 / 10)));
    if (version < 12000) {
        fail(check, detail + " is too old", fix);
        return std::nullopt;
    }
    pass(check, detail);
    return *driver;
}

void checkGpus(Check& check, const Driver& driver)
{
    int count = 0;
    CUresult result = driver.init(0);
    if (result == CUDA_SUCCESS)
        result = driver.deviceGetCount(&count);
    if (result != CUDA_SUCCESS || count == 0) {
        const char* name = nullptr;
        driver.getErrorName(result, &name);
        return fail(check, fmt::format("CUDA sees no GPU ({})", name ? name : "unknown error"),
                    "Check that `nvidia-smi` lists one and that CUDA_VISIBLE_DEVICES does not hide it. After a driver "
                    "update, reboot");
    }
    std::vector<std::string> names;
    for (std::uint32_t ordinal = 0; ordinal < static_cast<std::uint32_t>(count); ++ordinal) {
        const DeviceRecord gpu = driver.describeDevice(ordinal);
        names.push_back(
            fmt::format("{} (compute {}.{}, {} SMs)", gpu.name, gpu.computeMajor, gpu.computeMinor, gpu.smCount));
    }
    pass(check, join(names, ", "));
}

std::optional<Cupti> checkCupti(Check& check, const CaptureSettings& settings)
{
    const auto path = findCupti(settings);
    const auto cupti = path ? Cupti::load(*path) : path.error();
    if (!cupti) {
        failWith(check, cupti.error(), "Name a libcupti.so.12 or .13 with --cupti");
        return std::nullopt;
    }
    const std::string detail = cupti->release() + " at " + cupti->path;
    if (cupti->isNewerThanDriver(settings.driverVersion))
        fail(check, detail + " is newer than the driver, so some counters may not be measured", cuptiRemedy(13),
             CheckResult::Limited);
    else if (cupti->canSampleWhileTracing())
        pass(check, detail);
    else
        fail(check, detail + " traces, but cannot take PC samples in the same run", cuptiRemedy(12),
             CheckResult::Limited);
    return *cupti;
}

/// A library that loads may still refuse this driver.
bool checkCuptiStarts(Check& check, const Cupti& cupti)
{
    CUpti_SubscriberHandle subscriber = nullptr;
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    const Status started = cupti.check(cupti.cuptiSubscribe(&subscriber, ignore, nullptr), "subscribing to CUPTI");
    if (!started)
        failWith(check, started.error(), "Name another CUPTI with --cupti");
    return static_cast<bool>(started);
}

void checkCounters(Check& check, const Driver& driver, const Cupti& cupti)
{
    CUcontext context = nullptr;
    if (driver.primaryCtxRetain(&context, 0) != CUDA_SUCCESS)
        return fail(check, "no context can be made on the first GPU",
                    "Free its memory, or stop the process that holds it in exclusive mode");
    driver.ctxSetCurrent(context);
    if (const auto session = PcSamplingSession::start(cupti, context, {}))
        pass(check, "PC sampling and hardware metrics are allowed");
    else
        failWith(check, session.error(), "Record with `--collect trace`, which needs no counters");
    driver.primaryCtxRelease(0);
}

} // namespace

std::vector<Check> checkMachine(const std::string& cuptiPath)
{
    Check driverCheck{"driver", "Driver"};
    Check gpuCheck{.id = "gpu", .title = "GPU", .detail = "needs a driver"};
    Check cuptiCheck{"cupti", "CUPTI"};
    Check counterCheck{.id = "counters", .title = "Counter permission", .detail = "needs a GPU and CUPTI"};
    Check disassemblerCheck{"nvdisasm", "nvdisasm"};
    Check installCheck{"install", "Injected library"};

    const std::optional<Driver> driver = checkDriver(driverCheck);
    const std::optional<Cupti> cupti = checkCupti(
        cuptiCheck,
        {.cuptiPath = cuptiPath, .libraryFolder = libraryFolder(), .driverVersion = driver ? driver->version() : 0});
    if (driver)
        checkGpus(gpuCheck, *driver);
    if (driver && cupti && gpuCheck.result == CheckResult::Passed && checkCuptiStarts(cuptiCheck, *cupti))
        checkCounters(counterCheck, *driver, *cupti);

    if (const auto path = findNvdisasm())
        pass(disassemblerCheck, *path);
    else
        fail(disassemblerCheck, "not found, so hotspots show no SASS", nvdisasmFix, CheckResult::Limited);

    if (const Status loads = checkInjectedLibrary())
        pass(installCheck, injectedLibraryPath());
    else
        failWith(installCheck, loads.error(), "Build or install Warpglass again");
    return {driverCheck, gpuCheck, cuptiCheck, counterCheck, disassemblerCheck, installCheck};
}

} // namespace wg
