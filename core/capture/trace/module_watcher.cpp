#include "core/capture/trace/module_watcher.h"

#include "core/base/system/file.h"

#include <cupti.h>

namespace wg {
namespace {

/// The cubin that the driver reported during this thread's present call.
thread_local std::uint64_t cubinBeingLoaded = 0;

const CUpti_ModuleResourceData& moduleOf(const CUpti_ResourceData& resource)
{
    return *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
}

} // namespace

ModuleWatcher::ModuleWatcher(CollectContext& context, std::string cubinFolder)
    : m_context(context), m_cubinFolder(std::move(cubinFolder))
{
    Subscription& subscription = context.subscription;
    subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                            [this](const CUpti_ResourceData& resource) { moduleLoaded(moduleOf(resource)); });
    subscription.onResource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, [this](const CUpti_ResourceData& resource) {
        if (const CUpti_ModuleResourceData& module = moduleOf(resource); module.pCubin)
            m_context.code.unload({module.pCubin, module.cubinSize});
        m_hasUnloaded = true;
    });
    // Not in the callback above, which holds CUPTI's locks. A context's end unloads its modules too.
    for (const char* family : {"cuModuleUnload", "cuLibraryUnload", "cuCtxCreate", "cuDevicePrimaryCtxRetain"}) {
        subscription.onDriverCall(family, [this](const CUpti_CallbackData& call) {
            if (m_hasUnloaded && call.callbackSite == CUPTI_API_EXIT)
                noteLaunches();
        });
    }
    subscription.onDriverCall("cuModuleLoad", [this](const CUpti_CallbackData& call) { loadCall(call); });
    subscription.on(
        CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
        [this](CUpti_CallbackId, const void* call) { getFunctionCall(*static_cast<const CUpti_CallbackData*>(call)); });
    m_launches.own(onLaunch(subscription, [this](const LaunchCall& launch) { launching(launch); }, true));
}

void ModuleWatcher::setTraced(bool traced)
{
    m_isTraced = traced;
    m_launches.set(traced && m_notesLaunches);
}

void ModuleWatcher::noteLaunches()
{
    m_notesLaunches = true;
    if (m_isTraced)
        m_launches.set(true);
}

void ModuleWatcher::launching(const LaunchCall& launch)
{
    const char* symbol = launch.call.symbolName;
    if (!launch.entering() || !symbol)
        return;
    std::unique_lock lock(m_mutex);
    const auto found = m_laterVariants.find(launch.function);
    const std::uint64_t variant = found != m_laterVariants.end() ? found->second : 0;
    lock.unlock();
    const CodeIndex::Code code = m_context.code.launch(symbol, variant);
    if (variant != 0 || m_hasUnloaded)
        m_context.notes.add({.cubin = code.cubin,
                             .correlation = launch.call.correlationId,
                             .launchesWork = code.launchesWork,
                             .name = m_context.out.string(symbol)});
}

void ModuleWatcher::moduleLoaded(const CUpti_ModuleResourceData& module)
{
    CUpti_GetCubinCrcParams crc{
        .size = structSize<CUpti_GetCubinCrcParams>, .cubinSize = module.cubinSize, .cubin = module.pCubin};
    if (!module.pCubin || m_context.cupti.cuptiGetCubinCrc(&crc) != CUPTI_SUCCESS)
        return;
    const std::string_view image(module.pCubin, module.cubinSize);
    const std::uint64_t cubin = cubinBeingLoaded = m_context.code.load(image, crc.cubinCrc);
    {
        const std::scoped_lock lock(m_mutex);
        if (m_cubinFolder.empty() || !m_saved.insert(cubin).second)
            return;
    }
    // The image is valid only during this callback, and JIT code exists nowhere else.
    const std::string path = m_cubinFolder + '/' + cubinFileName(cubin);
    if (const Status saved = fileExists(path) ? Status() : writeFile(path, image); !saved)
        m_context.out.notice("code-not-saved", "Some GPU code was not kept, so it has no listing: " +
                                                   saved.error().message + ". Set TMPDIR to a folder with free space.");
}

void ModuleWatcher::loadCall(const CUpti_CallbackData& call)
{
    if (hasSucceeded(call)) {
        // Every cuModuleLoad* function has the resulting module as its first parameter.
        const std::scoped_lock lock(m_mutex);
        m_modules[*static_cast<const cuModuleLoadData_params*>(call.functionParams)->module] = cubinBeingLoaded;
    }
    cubinBeingLoaded = 0;
}

void ModuleWatcher::getFunctionCall(const CUpti_CallbackData& call)
{
    const std::uint64_t loadedLazily = std::exchange(cubinBeingLoaded, 0);
    if (!hasSucceeded(call))
        return;
    const auto& params = *static_cast<const cuModuleGetFunction_params*>(call.functionParams);
    {
        const std::scoped_lock lock(m_mutex);
        m_laterVariants.erase(*params.hfunc); // The driver reuses the handles of unloaded functions.
        std::uint64_t& cubin = m_modules[params.hmod];
        cubin = cubin != 0 ? cubin : loadedLazily;
        if (cubin == 0 || m_context.code.take(params.name, cubin))
            return;
        m_laterVariants[*params.hfunc] = cubin;
    }
    noteLaunches();
}

} // namespace wg
