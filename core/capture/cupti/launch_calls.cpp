#include "core/capture/cupti/launch_calls.h"

#include <cupti.h>

namespace wg {
namespace {

LaunchCall withShape(const CUpti_CallbackData& call, const auto& params, const auto& shape, bool cooperative)
{
    LaunchCall launch{call,
                      params.f,
                      {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                      {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                      shape.sharedMemBytes,
                      cooperative,
                      params.kernelParams};
    if constexpr (requires { params.extra; })
        launch.extra = params.extra;
    return launch;
}

template <class Parameters, bool Cooperative>
LaunchCall readPlain(const CUpti_CallbackData& call)
{
    const auto& params = *static_cast<const Parameters*>(call.functionParams);
    return withShape(call, params, params, Cooperative);
}

LaunchCall readWithConfig(const CUpti_CallbackData& call)
{
    const auto& params = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
    if (!params.config)
        return {call};
    bool cooperative = false;
    for (unsigned i = 0; params.config->attrs && i < params.config->numAttrs; ++i) {
        const CUlaunchAttribute& attribute = params.config->attrs[i];
        cooperative |= attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0;
    }
    return withShape(call, params, *params.config, cooperative);
}

/// The per-thread-stream twin of each function has the same name and parameters.
auto readerFor(std::string_view name) -> LaunchCall (*)(const CUpti_CallbackData&)
{
    if (name == "cuLaunchKernel")
        return readPlain<cuLaunchKernel_params, false>;
    if (name == "cuLaunchKernelEx")
        return readWithConfig;
    if (name == "cuLaunchCooperativeKernel")
        return readPlain<cuLaunchCooperativeKernel_params, true>;
    // On several GPUs, or by a function that is deprecated or newer than we are. Like a cooperative one, it is left
    // alone.
    return [](const CUpti_CallbackData& call) { return LaunchCall{.call = call, .cooperative = true}; };
}

const CUpti_CallbackData& callIn(const void* data)
{
    return *static_cast<const CUpti_CallbackData*>(data);
}

} // namespace

std::vector<ApiFunction> onLaunch(Subscription& subscription, const std::function<void(const LaunchCall&)>& handler,
                                  bool dormant)
{
    auto functions = subscription.driverFunctions([](CallKind kind) { return kind == CallKind::Launch; });
    for (const ApiFunction& function : functions) {
        const auto adapter = [handler, read = readerFor(function.name)](CUpti_CallbackId, const void* data) {
            handler(read(callIn(data)));
        };
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, adapter, dormant);
    }
    return functions;
}

void onOtherWork(Subscription& subscription, const std::function<void(const CUpti_CallbackData&, OtherWork)>& handler)
{
    for (const ApiFunction& function : subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        const CallKind kind = callKind(function.name);
        OtherWork work = OtherWork::Memory;
        if (kind == CallKind::GraphLaunch)
            work = OtherWork::Graph;
        else if (function.name.starts_with(beginCapturePrefix))
            work = OtherWork::Capture;
        else if (kind != CallKind::Copy && kind != CallKind::Memset && kind != CallKind::Allocate &&
                 kind != CallKind::Free && !function.name.starts_with("cuStreamWriteValue"))
            continue;
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id,
                        [handler, work](CUpti_CallbackId, const void* data) { handler(callIn(data), work); });
    }
}

std::vector<ApiFunction> beforeWork(Subscription& subscription, const std::function<void(const LaunchedWork&)>& handler)
{
    const auto onKernel = [handler](const LaunchCall& launch) {
        if (launch.entering())
            handler({launch.function, launch.call.symbolName, launch.call.correlationId});
    };
    const auto onGraph = [handler](CUpti_CallbackId, const void* data) {
        if (const CUpti_CallbackData& call = callIn(data); call.callbackSite == CUPTI_API_ENTER)
            handler(
                {static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph, nullptr, call.correlationId});
    };
    std::vector<ApiFunction> functions = onLaunch(subscription, onKernel, true);
    for (const ApiFunction& function :
         subscription.driverFunctions([](CallKind kind) { return kind == CallKind::GraphLaunch; })) {
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, onGraph, true);
        functions.push_back(function);
    }
    return functions;
}

std::vector<ApiFunction> beforeSubmission(Subscription& subscription, const std::function<void()>& handler)
{
    std::vector<ApiFunction> functions = subscription.driverFunctions(submitsWork);
    const auto adapter = [handler](CUpti_CallbackId, const void* data) {
        if (callIn(data).callbackSite == CUPTI_API_ENTER)
            handler();
    };
    for (const ApiFunction& function : functions)
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, adapter, true);
    return functions;
}

std::vector<ApiFunction> afterWait(Subscription& subscription, const std::function<void(CUcontext)>& handler)
{
    std::vector<ApiFunction> functions = subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API);
    std::erase_if(functions, [](const ApiFunction& function) {
        return callKind(function.name) != CallKind::Sync && function.name != "cuMemcpyDtoH" &&
               function.name != "cuMemcpy";
    });
    const auto adapter = [handler](CUpti_CallbackId, const void* data) {
        if (callIn(data).callbackSite == CUPTI_API_EXIT)
            handler(callIn(data).context);
    };
    for (const ApiFunction& function : functions)
        subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, adapter, true);
    return functions;
}

} // namespace wg
