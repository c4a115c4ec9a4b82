#include "core/capture/trace/module_watcher.h"

#include "core/base/file.h"
#include "core/capture/cupti/launch_calls.h"

#include <cupti.h>

namespace wg {
namespace {

/// The cubin that the driver reported during this thread's present call.
thread_local std::uint64_t cubinBeingLoaded = 0;

bool succeeded(const CUpti_CallbackData& call)
{
    return call.callbackSite == CUPTI_API_EXIT &&
           *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
}

} // namespace

ModuleWatcher::ModuleWatcher(CollectContext& context, std::string cubinFolder)
    : m_context(context), m_cubinFolder(std::move(cubinFolder))
{
    Subscription& subscription = context.subscription;
    subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_LOADED, [this](const CUpti_ResourceData& resource) {
        moduleLoaded(*static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
    });
    subscription.onDriverCall("cuModuleLoad", [this](const CUpti_CallbackData& call) { loadCall(call); });
    subscription.on(
        CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
        [this](CUpti_CallbackId, const void* call) { getFunctionCall(*static_cast<const CUpti_CallbackData*>(call)); });
    const auto noteVariant = [this](const LaunchCall& launch) {
        if (!launch.entering())
            return;
        const std::scoped_lock lock(m_mutex);
        if (const auto found = m_laterVariants.find(launch.function); found != m_laterVariants.end())
            m_context.notes.add({.cubin = found->second, .correlation = launch.call.correlationId});
    };
    onLaunch(subscription, noteVariant, true);
}

std::uint64_t ModuleWatcher::cubinOf(std::string_view name) const
{
    const std::scoped_lock lock(m_mutex);
    const auto found = m_firstCubins.find(name);
    return found == m_firstCubins.end() ? 0 : found->second;
}

void ModuleWatcher::moduleLoaded(const CUpti_ModuleResourceData& module)
{
    CUpti_GetCubinCrcParams crc{
        .size = CUpti_GetCubinCrcParamsSize, .cubinSize = module.cubinSize, .cubin = module.pCubin};
    if (!module.pCubin || m_context.cupti.cuptiGetCubinCrc(&crc) != CUPTI_SUCCESS)
        return;
    cubinBeingLoaded = crc.cubinCrc;
    {
        const std::scoped_lock lock(m_mutex);
        if (m_cubinFolder.empty() || !m_saved.insert(crc.cubinCrc).second)
            return;
    }
    // The image is valid only during this callback, and JIT code exists nowhere else.
    const std::string path = m_cubinFolder + '/' + cubinFileName(crc.cubinCrc);
    if (const Status saved = fileExists(path) ? Status() : writeFile(path, {module.pCubin, module.cubinSize}))
        m_context.out.writeOne(ModuleLoadRecord{crc.cubinCrc});
    else
        m_context.out.notice("code-not-saved", "Some GPU code was not kept, so it has no listing: " +
                                                   saved.error().message + ". Set TMPDIR to a folder with free space.");
}

void ModuleWatcher::loadCall(const CUpti_CallbackData& call)
{
    if (succeeded(call)) {
        // Every cuModuleLoad* function has the resulting module as its first parameter.
        const std::scoped_lock lock(m_mutex);
        m_modules[*static_cast<const cuModuleLoadData_params*>(call.functionParams)->module] = cubinBeingLoaded;
    }
    cubinBeingLoaded = 0;
}

void ModuleWatcher::getFunctionCall(const CUpti_CallbackData& call)
{
    const std::uint64_t loadedLazily = std::exchange(cubinBeingLoaded, 0);
    if (!succeeded(call))
        return;
    const auto& params = *static_cast<const cuModuleGetFunction_params*>(call.functionParams);
    {
        const std::scoped_lock lock(m_mutex);
        m_laterVariants.erase(*params.hfunc); // The driver reuses the handles of unloaded functions.
        std::uint64_t& cubin = m_modules[params.hmod];
        cubin = cubin != 0 ? cubin : loadedLazily;
        if (cubin == 0 || m_firstCubins.try_emplace(params.name, cubin).first->second == cubin)
            return;
        m_laterVariants[*params.hfunc] = cubin;
    }
    wakeLaunchCallbacks(m_context.subscription);
}

} // namespace wg
