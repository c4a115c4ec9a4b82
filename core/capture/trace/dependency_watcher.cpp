#include "core/capture/trace/dependency_watcher.h"

#include "core/capture/trace/graph_edges.h"
#include "core/capture/trace/host_functions.h"

#include <cupti.h>

namespace wg {
namespace {

std::uint64_t keyOf(CUevent event)
{
    return reinterpret_cast<std::uintptr_t>(event);
}

} // namespace

template <class Parameters>
void DependencyWatcher::watch(std::string_view prefix, CUpti_ApiCallbackSite site, const auto& handler)
{
    for (const ApiFunction& function : m_context.subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        if (!function.name.starts_with(prefix))
            continue;
        m_context.subscription.on(CUPTI_CB_DOMAIN_DRIVER_API, function.id, [=](CUpti_CallbackId, const void* data) {
            const auto& call = *static_cast<const CUpti_CallbackData*>(data);
            if (call.callbackSite == site && call.functionParams && (site == CUPTI_API_ENTER || hasSucceeded(call)))
                handler(Call{call, function.perThreadStream}, *static_cast<const Parameters*>(call.functionParams));
        });
    }
}

// Every variant of each function (with flags, per-thread, later versions) begins with the same parameters. Streams are
// looked at after the call has succeeded, since CUPTI does not check a handle before it follows it.
DependencyWatcher::DependencyWatcher(CollectContext& context) : m_context(context)
{
    watch<cuEventRecord_params>("cuEventRecord", CUPTI_API_EXIT, [this](const Call& call, const auto& p) {
        m_lastRecords.set(keyOf(p.hEvent), call.data.correlationId);
        note(call, p.hStream);
    });
    watch<cuStreamWaitEvent_params>("cuStreamWaitEvent", CUPTI_API_EXIT,
                                    [this](const Call& call, const auto& p) { note(call, p.hStream, p.hEvent); });
    watch<cuEventSynchronize_params>("cuEventSynchronize", CUPTI_API_ENTER,
                                     [this](const Call& call, const auto& p) { note(call, std::nullopt, p.hEvent); });

    const auto noteStream = [this](const Call& call, const auto& p) { note(call, p.hStream); };
    watch<cuStreamSynchronize_params>("cuStreamSynchronize", CUPTI_API_EXIT, noteStream);
    watch<cuGraphLaunch_params>("cuGraphLaunch", CUPTI_API_EXIT, noteStream);
    watch<cuLaunchHostFunc_params>("cuLaunchHostFunc", CUPTI_API_EXIT, noteStream);
    watch<cuStreamAddCallback_params>("cuStreamAddCallback", CUPTI_API_EXIT, noteStream);

    const auto noteIfBlocking = [this](const Call& call, CUstream created, unsigned flags) {
        if ((flags & CU_STREAM_NON_BLOCKING) != 0)
            return;
        const auto stream = idOf(call, created);
        if (const auto legacy = idOf(call, CU_STREAM_LEGACY); stream && legacy)
            m_context.out.writeOne(BlockingStreamRecord{*stream, *legacy});
    };
    watch<cuStreamCreate_params>("cuStreamCreate", CUPTI_API_EXIT,
                                 [=](const Call& call, const auto& p) { noteIfBlocking(call, *p.phStream, p.Flags); });

    watchGraphEdges(context);
    timeHostFunctions(context);
}

void DependencyWatcher::note(const Call& call, std::optional<CUstream> stream, CUevent awaited)
{
    const std::optional<std::uint32_t> id = stream ? idOf(call, *stream) : std::nullopt;
    m_context.dependencyNotes.add({.correlation = call.data.correlationId,
                                   .arguments = id ? argumentsOf(*id) : 0,
                                   .awaits = m_lastRecords.find(keyOf(awaited))});
}

std::optional<std::uint32_t> DependencyWatcher::idOf(const Call& call, CUstream stream) const
{
    return m_context.streamIdOf(call.data.context, stream, call.perThreadStream);
}

std::uint32_t DependencyWatcher::argumentsOf(std::uint32_t stream)
{
    std::uint32_t id = m_arguments.find(stream);
    if (id == 0) {
        id = m_context.streamArguments(stream);
        m_arguments.set(stream, id);
    }
    return id;
}

} // namespace wg
