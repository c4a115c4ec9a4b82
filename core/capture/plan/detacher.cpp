#include "core/capture/plan/detacher.h"

#include "core/base/system/process.h"
#include "core/capture/context/process_description.h"
#include "core/capture/cupti/launch_calls.h"
#include "core/capture/stacks/thread_probe.h"

namespace wg {
namespace {

/// For how long calls are watched for other threads first.
constexpr DurationNs watchNs = 200 * millisecond;

/// Subscribing inside the call in which we detached crashes. So we wait for it to return, but only for this long.
constexpr DurationNs longestDetachingNs = 2 * second;
constexpr DurationNs returnCheckIntervalNs = millisecond;

/// For the runtime's call around the driver's to return too.
constexpr DurationNs runtimeReturnNs = 20 * millisecond;

constexpr std::size_t mostThreads = 16;

} // namespace

Detacher::Detacher(CollectContext& context, ActivityTrace& trace, CaptureSwitch& captureSwitch,
                   const MigrationTrace& migrations)
    : m_context(context), m_trace(trace), m_switch(captureSwitch), m_migrations(migrations)
{
    Subscription& subscription = context.subscription;
    subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, [this](const CUpti_ResourceData&) { ++m_contexts; });
    // The runtime does the first for each thread at its first call.
    for (const char* family : {"cuCtxSetCurrent", "cuCtxPushCurrent"})
        subscription.onDriverCall(family, [this](const CUpti_CallbackData&) { noteThread(); });
    for (const char* family : {"cuGraphInstantiate", "cuGraphLaunch"})
        subscription.onDriverCall(family, [this](const CUpti_CallbackData&) { m_usesGraphs = true; });
    for (const ApiFunction& function : subscription.functions(CUPTI_CB_DOMAIN_DRIVER_API)) {
        if (callKind(function.name) == CallKind::Other && !function.name.ends_with("Query"))
            continue;
        subscription.on(function.domain, function.id, [this](CUpti_CallbackId, const void*) { noteThread(); }, true);
        m_watching.add({function});
    }
    m_catchingUp.add(afterWait(subscription, [this](CUcontext waited) {
        catchUp();
        if (m_watching.isOn())
            detachAfterWait(waited);
    }));
}

void Detacher::noteThread()
{
    thread_local const Detacher* notedBy = nullptr;
    if (std::exchange(notedBy, this) == this)
        return;
    const std::scoped_lock lock(m_threadsMutex);
    if (m_threads.size() < mostThreads)
        m_threads.insert(currentThreadId());
}

const char* Detacher::obstacle()
{
    if (!m_context.cupti.canDetach())
        return "CUPTI before 12.6 can crash in that";
    if (!m_context.driver.ctxRecordEvent)
        return "a driver before 555 cannot tell whether the GPU is idle";
    if (m_usesGraphs)
        return "the program uses CUDA graphs";
    if (m_contexts > 1)
        return "the program has several contexts";
    if (m_migrations.hasStarted())
        return "the program uses managed memory";
    // PyTorch's autograd threads work only while the thread that called backward() waits for them.
    const std::scoped_lock lock(m_threadsMutex);
    const auto others =
        std::ranges::count_if(m_threads, [](std::uint32_t id) { return !isAutogradThread(threadName(id)); });
    return others > 1 || m_threads.size() == mostThreads ? "several threads use CUDA" : nullptr;
}

bool Detacher::areOthersAsleep()
{
    const auto self = currentThreadId();
    const std::scoped_lock lock(m_threadsMutex);
    return !isAutogradThread(threadName(self)) && std::ranges::all_of(m_threads, [self](std::uint32_t id) {
        return id == self || ThreadProbe(id).status().value_or(ThreadStatus()).waiting;
    });
}

void Detacher::poll()
{
    const TimeNs now = steadyClockNs();
    const bool isWanted = m_switch.wantsToDetach();
    const char* cause = isWanted && m_watching.isOn() ? obstacle() : nullptr;
    if (!isWanted)
        m_wantedSinceNs = 0;
    else if (m_wantedSinceNs == 0)
        m_wantedSinceNs = now;
    if (cause) {
        m_isUnsafe = true;
        m_context.out.notice(
            "stays-attached",
            std::string("Outside the capture the trace is off, but launches still pay part of its cost. "
                        "Detaching from CUPTI is not safe, because ") +
                cause + '.',
            Severity::Info);
    }
    m_watching.set(isWanted && !m_isUnsafe);
    m_isDue = isWanted && now - m_wantedSinceNs >= watchNs;
}

void Detacher::detachAfterWait(CUcontext context)
{
    const std::unique_lock lock(m_mutex, std::try_to_lock);
    if (!lock || !context || m_isUnsafe || !std::exchange(m_isDue, false) || !m_switch.wantsToDetach() ||
        m_context.launchGate.isCapturingStream() || !m_context.gpuWait.untilIdle(millisecond))
        return;
    m_trace.flushForced();
    if (obstacle() || !areOthersAsleep())
        return;
    m_watching.set(false);
    m_detachedFrom = context;
    const TimeNs sinceNs = wallClockNs();
    m_detachingCall.emplace();
    m_context.subscription.finalize();
    m_context.writePause({sinceNs, wallClockNs()}, "Detaching from CUPTI", currentThreadId());
}

std::unique_lock<std::mutex> Detacher::attach()
{
    std::unique_lock lock(m_mutex);
    if (const std::optional<OpenDriverCall> call = std::exchange(m_detachingCall, std::nullopt)) {
        const TimeNs deadline = steadyClockNs() + longestDetachingNs;
        while (!call->hasReturned() && steadyClockNs() < deadline)
            std::this_thread::sleep_for(std::chrono::nanoseconds(returnCheckIntervalNs));
        std::this_thread::sleep_for(std::chrono::nanoseconds(runtimeReturnNs));
        m_switch.noteDetached();
        m_context.launchGate.assumeStreamCapture();
        m_catchingUp.set(true);
        report(m_context.subscription.start());
    }
    return m_failed ? std::unique_lock<std::mutex>() : std::move(lock);
}

void Detacher::catchUp()
{
    if (!m_catchingUp.set(false))
        return;
    report(m_trace.restart());
    // The context may have been replaced, and others made. Either counts as several.
    const std::vector<CUdevice> devices = m_context.driver.devicesInUse();
    CUcontext current = nullptr;
    m_context.driver.ctxGetCurrent(&current);
    m_context.subscription.announce(m_detachedFrom, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    m_contexts -= current == m_detachedFrom && devices.size() <= 1 ? 1 : 0;
    if (current)
        m_context.subscription.announce(current);
    for (std::size_t i = 0; devices.size() > 1 && i < devices.size(); ++i)
        m_context.out.writeOne(m_context.driver.describeDevice(static_cast<std::uint32_t>(devices[i])));
    m_context.heapFiller.request();
}

void Detacher::report(const Status& attached)
{
    if (attached)
        return;
    m_failed = true;
    m_context.out.notice("trace-failed", "Nothing is captured after a pause, because " + attached.error().message + '.',
                         Severity::Error);
}

} // namespace wg
