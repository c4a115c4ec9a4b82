#include "core/capture/cupti/cupti_api.h"

#include "core/base/system/file.h"
#include "core/base/system/shared_library.h"
#include "core/capture/cupti/counter_permission.h"
#include "core/capture/cupti/driver_api.h"

namespace wg {

Result<Cupti> Cupti::load(const std::string& path, Use use)
{
    // CUPTI loads it by its bare, unversioned name, and would take that of any other CUDA on the search path.
    if (const std::string nvperf = parentFolder(path) + "/libnvperf_host.so";
        use == Use::Counters && fileExists(nvperf))
        WG_TRY(SharedLibrary::open(nvperf));
    const auto library = SharedLibrary::open(path);
    WG_TRY(library);

    Cupti cupti;
    cupti.path = path;
#define WG_BIND_REQUIRED(name)                                                                                         \
    if (!library->bind(cupti.name, #name))                                                                             \
        return Error{path + " is not CUPTI 12 or later: it lacks " #name};
#define WG_BIND_OPTIONAL(name) library->bind(cupti.name, #name);
    WG_CUPTI_REQUIRED(WG_BIND_REQUIRED)
    WG_CUPTI_OPTIONAL(WG_BIND_OPTIONAL)
#undef WG_BIND_REQUIRED
#undef WG_BIND_OPTIONAL

    if (!Driver::load()) { // Even the version call may need one.
        static_cast<CuptiVersion&>(cupti) = ofFile(path);
        return cupti;
    }
    constexpr std::uint32_t firstOfCuda12 = 18;
    constexpr std::uint32_t cuda128 = 26;
    WG_TRY(cupti.check(cupti.cuptiGetVersion(&cupti.version), "reading CUPTI's version"));
    if (cupti.version < firstOfCuda12)
        return Error{path + " is older than CUPTI 12"};
    cupti.isFirst128 = cupti.version == cuda128 && ofFile(path).isFirst128;
    return cupti;
}

Status Cupti::check(CUptiResult result, const char* action) const
{
    if (result == CUPTI_SUCCESS)
        return {};
    const char* name = nullptr;
    cuptiGetResultString(result, &name);
    const std::string failure = std::string(action) + " failed with " + (name ? name : std::to_string(result));
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return Error{"the driver denies access to the GPU's counters. " + counterPermissionFix(readPermissionFacts())};
    case CUPTI_ERROR_HARDWARE_BUSY:
        return Error{"another process or tool holds the GPU's counters. Stop it; if it is DCGM, run "
                     "`dcgmi profile --pause`"};
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return Error{"another profiler already uses CUPTI in this process. Turn off torch.profiler, the JAX profiler "
                     "or Nsight for this run"};
    case CUPTI_ERROR_NOT_INITIALIZED:
        return Error{failure + ". The driver may be older than this CUPTI (" + cuptiRelease(version) +
                     "): choose another with --cupti"};
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_DEVICE:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
        return Error{failure + ". CUPTI " + cuptiRelease(version) +
                     " does not offer it on this GPU, or in this mode (MPS, vGPU, confidential computing)"};
    case CUPTI_ERROR_UNKNOWN: // As the counters of CUPTI 12.4 fail on driver 580.
        return Error{failure + ". Another CUPTI may work. " + cuptiRemedyInPlaceOf(version)};
    default:
        return Error{failure};
    }
}

} // namespace wg
