#include "core/capture/cupti/launch_calls.h"

#include <cupti.h>

namespace wg {
namespace {

constexpr std::array<CUpti_CallbackId, 6> launchIds{
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz,
};

LaunchCall withShape(const CUpti_CallbackData& call, CUfunction function, const auto& shape, bool cooperative)
{
    return {call,
            function,
            {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
            {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
            shape.sharedMemBytes,
            cooperative};
}

/// The per-thread-stream twin of each function has the same parameters.
LaunchCall readLaunch(CUpti_CallbackId id, const CUpti_CallbackData& call)
{
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz) {
        const auto& params = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
        return withShape(call, params.f, params, false);
    }
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz) {
        const auto& params = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
        if (!params.config)
            return {call};
        bool cooperative = false;
        for (unsigned i = 0; params.config->attrs && i < params.config->numAttrs; ++i) {
            const CUlaunchAttribute& attribute = params.config->attrs[i];
            cooperative |= attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0;
        }
        return withShape(call, params.f, *params.config, cooperative);
    }
    const auto& params = *static_cast<const cuLaunchCooperativeKernel_params*>(call.functionParams);
    return withShape(call, params.f, params, true);
}

} // namespace

void onLaunch(Subscription& subscription, const std::function<void(const LaunchCall&)>& handler, bool dormant)
{
    const auto adapter = [handler](CUpti_CallbackId id, const void* data) {
        handler(readLaunch(id, *static_cast<const CUpti_CallbackData*>(data)));
    };
    for (const CUpti_CallbackId id : launchIds)
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, id, adapter, dormant);
}

void wakeLaunchCallbacks(Subscription& subscription)
{
    for (const CUpti_CallbackId id : launchIds)
        subscription.wake(CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void onOtherWork(Subscription& subscription, const std::function<void(const CUpti_CallbackData&, OtherWork)>& handler)
{
    const auto watch = [&](std::string_view family, OtherWork kind) {
        subscription.onDriverCall(family, [handler, kind](const CUpti_CallbackData& call) { handler(call, kind); });
    };
    watch("cuGraphLaunch", OtherWork::Graph);
    watch("cuStreamBeginCapture", OtherWork::Capture);
    for (const char* family :
         {"cuMemcpy", "cuMemset", "cuMemAlloc", "cuMemFree", "cuMemMap", "cuMemUnmap", "cuStreamWriteValue"})
        watch(family, OtherWork::Memory);
}

} // namespace wg
