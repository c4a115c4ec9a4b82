#include "core/capture/plan/collector.h"

#include "core/base/background_thread.h"
#include "core/capture/counters/counter_replay.h"
#include "core/capture/counters/throughput_sampler.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/live_contexts.h"
#include "core/capture/plan/capture_window.h"
#include "core/capture/sampling/kernel_isolation.h"
#include "core/capture/sampling/pc_sampler.h"
#include "core/capture/stacks/stack_collector.h"
#include "core/capture/trace/activity_trace.h"
#include "core/capture/trace/dependency_watcher.h"
#include "core/capture/trace/host_functions.h"
#include "core/format/pause_protocol.h"

namespace wg {
namespace {

constexpr DurationNs sampleDrainIntervalNs = 100 * millisecond;

/// The program may be exiting, and a replay may never return.
constexpr DurationNs replayPatienceAtStopNs = 500 * millisecond;
constexpr DurationNs workPatienceAtExitNs = 400 * millisecond;

/// A pause is written in pieces, which readers join, so that it shows live and survives the death of the process.
constexpr DurationNs pausePieceNs = 200 * millisecond;

class CuptiCollector final : public Collector {
public:
    CuptiCollector(const CaptureSettings& settings, const Cupti& cupti, const Driver& driver, SourceWriter& out,
                   const std::string& cubinFolder)
        : m_context{settings, cupti, driver, out}, m_folder(cubinFolder), m_window(settings),
          m_modules(m_context, settings.hotspots || settings.counters ? cubinFolder : ""),
          m_trace(m_context, m_modules), m_pausedSinceNs(settings.startNs)
    {}

    Status start(LiveContexts* contexts);
    void poll() override;
    void stop(Then then) override;
    void detach() override;
    bool wasCapturing(TimeRange range) const override { return m_context.captured.overlaps(range); }
    std::uint32_t cuptiVersion() const override { return m_context.cupti.version; }
    bool recordsDependencies() const override { return m_dependencies && m_context.subscription.isStarted(); }

private:
    Status subscribe(bool attaching);
    void watchDevices();
    void watchErrors();
    void watchCaptureRange();
    void addSampler();
    bool isIdle();
    void traceGraphs(CUcontext context);
    void stopSampler(Then then);
    void markRestart(const LaunchCall& launch);
    void drain();
    Status followRange();
    Status switchCupti(bool on);
    void followWindow();
    void updateWindow();
    void writePause(TimeNs until);
    void explainEmptyCapture();

    CollectContext m_context;
    const std::string m_folder;
    CaptureWindow m_window;
    ModuleWatcher m_modules;
    ActivityTrace m_trace;
    std::optional<DependencyWatcher> m_dependencies;
    std::optional<PcSampler> m_sampler;
    std::optional<KernelIsolation> m_isolation;
    std::optional<ThroughputSampler> m_throughput;
    std::optional<CounterReplay> m_replay;
    std::optional<BackgroundThread> m_samplerThread; ///< Its own thread, so that a slow drain cannot delay the trace.
    std::optional<StackCollector> m_stacks;
    std::mutex m_windowMutex; ///< Guards the next three.
    TimeNs m_pausedSinceNs;
    bool m_cuptiOn = false;
    bool m_keeps = false;
    std::atomic<bool> m_sampling = false; ///< Started, with hotspots: launches must not race a switch of the sampler.
    std::atomic<bool> m_resumed = false;
    std::atomic<bool> m_stopped = false;
};

Status CuptiCollector::start(LiveContexts* contexts)
{
    watchDevices();
    watchErrors();
    watchCaptureRange();
    if (m_context.settings.dependencies && m_context.cupti.cuptiGetStreamIdEx)
        m_dependencies.emplace(m_context);
    if (m_context.settings.stacks)
        m_stacks.emplace(m_context);
    if (m_context.settings.throughput)
        m_throughput.emplace(m_context);
    else
        addSampler();
    if (m_context.settings.counters && !m_throughput)
        m_replay.emplace(m_context, m_trace, m_sampler ? &*m_sampler : nullptr);
    WG_TRY(subscribe(contexts != nullptr));
    m_context.clock.align(m_context.cupti);
    WG_TRY(m_trace.start());
    m_trace.setPolled(true);
    if (m_window.isOpenAt(wallClockNs()))
        m_pausedSinceNs = userPauseStart(m_folder); // No CUDA work came before this, so no more was missed.
    else
        m_pausedSinceNs = m_window.endedAt(wallClockNs(), m_pausedSinceNs);
    WG_TRY(followRange());
    followWindow();
    for (CUcontext context : contexts ? contexts->list() : std::vector<CUcontext>())
        m_context.subscription.announce(context);
    m_sampling = m_sampler.has_value();
    if (m_sampler || m_throughput)
        m_samplerThread.emplace("warpglass-drain", sampleDrainIntervalNs / (m_sampler ? 1 : 2), [this] { drain(); });
    return {};
}

void CuptiCollector::drain()
{
    m_context.launchGate.watch();
    m_sampler ? m_sampler->drain() : m_throughput->drain();
}

Status CuptiCollector::subscribe(bool attaching)
{
    // torch.profiler keeps CUPTI's one subscription even when it is idle. The trace and the samples can do without.
    Status subscribed = m_context.subscription.start();
    if (subscribed || !attaching)
        return subscribed;
    if (m_replay || m_stacks || m_isolation)
        return Error{"counters, stacks and isolated need CUPTI's callbacks, but " + subscribed.error().message};
    if (m_sampler)
        m_context.out.notice("code-not-saved",
                             "Hotspots have no SASS or source lines, because another profiler has used CUPTI in "
                             "this process and still holds its callbacks.",
                             Severity::Info);
    return {};
}

void CuptiCollector::watchDevices()
{
    m_context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, [this](const CUpti_ResourceData& resource) {
        m_context.out.writeOne(m_context.driver.describeDevice(m_context.deviceOf(resource.context)));
    });
}

void CuptiCollector::watchErrors()
{
    m_context.subscription.on(
        CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, [this](CUpti_CallbackId, const void* data) {
            const Status status =
                m_context.cupti.check(static_cast<const CUpti_StateData*>(data)->notification.result, "CUPTI");
            m_context.out.notice("cupti-failed", "Profiling stopped early, because " + status.error().message + '.',
                                 Severity::Error);
        });
}

void CuptiCollector::watchCaptureRange()
{
    if (!m_context.settings.captureRange)
        return;
    // A switch that was due during a stream capture is made at its end.
    for (const std::string_view name : {"cuProfilerStart", "cuProfilerStop", "cuStreamEndCapture"}) {
        m_context.subscription.onDriverCall(name, [this, name](const CUpti_CallbackData& call) {
            if (call.callbackSite != CUPTI_API_EXIT)
                return;
            if (name != "cuStreamEndCapture")
                m_window.setInRange(name == "cuProfilerStart");
            const Status followed =
                m_isolation ? m_isolation->betweenLaunches([this] { return followRange(); }) : followRange();
            if (!followed)
                m_context.out.notice("trace-failed", followed.error().message, Severity::Error);
        });
    }
}

void CuptiCollector::addSampler()
{
    if (!m_context.settings.hotspots)
        return;
    if (m_context.cupti.canSampleWhileTracing()) {
        m_sampler.emplace(m_context, [this] { return isIdle(); });
        if (m_context.settings.isolated)
            m_isolation.emplace(m_context, *m_sampler, [this](CUcontext context) { traceGraphs(context); });
        else
            onLaunch(m_context.subscription, [this](const LaunchCall& launch) { markRestart(launch); }, true);
        return;
    }
    m_context.out.notice("hotspots-unavailable",
                         "There are no PC samples, because CUPTI " + cuptiRelease(m_context.cupti.version) +
                             " cannot sample while it traces. Install 12.8 Update 1 or later (`pip install --target "
                             "DIR nvidia-cuda-cupti-cu12`) and name it with --cupti. The trace is whole.");
}

bool CuptiCollector::isIdle()
{
    const auto betweenReplays = m_replay ? m_replay->tryLockBetweenReplays() : std::unique_lock<std::timed_mutex>();
    return (!m_replay || betweenReplays) && m_trace.awaitWork(0);
}

/// The trace of an isolated run cannot time a graph's nodes, so the first graph changes it to the usual one. That
/// waits for every sampled GPU, and the work of another may be waiting for this graph.
void CuptiCollector::traceGraphs(CUcontext context)
{
    const std::scoped_lock lock(m_windowMutex);
    if (m_trace.allowsOverlap() || !m_cuptiOn || m_stopped || (m_sampler->isSampling(context) && !isIdle()))
        return;
    const TimeNs sinceNs = wallClockNs();
    m_sampler->suspendAll();
    if (const Status changed = m_trace.allowOverlap(); !changed)
        m_context.out.notice("trace-failed", changed.error().message, Severity::Error);
    m_sampler->resumeAll();
    m_context.writePause({sinceNs, wallClockNs()}, "Restarting PC sampling");
    m_context.out.notice("graph-not-isolated",
                         "The program launches graphs, whose nodes can overlap. From the first one on, each block "
                         "carries the few instructions that CUPTI needs to time them.",
                         Severity::Info);
}

/// CUPTI puts off the real work of resuming PC sampling to the next launch. That is our time, not the program's.
void CuptiCollector::markRestart(const LaunchCall& launch)
{
    thread_local TimeNs sinceNs = 0;
    if (launch.entering() && m_resumed && m_resumed.exchange(false))
        sinceNs = wallClockNs();
    else if (!launch.entering() && sinceNs != 0)
        m_context.writePause({std::exchange(sinceNs, 0), wallClockNs()}, "Restarting PC sampling");
}

/// Turns CUPTI on or off for --capture-range. Only a thread of the program may call it: see followWindow().
Status CuptiCollector::followRange()
{
    const auto isDue = [this] { return !m_stopped && m_window.isInRange() != m_cuptiOn; };
    const auto switchIfDue = [&] {
        const std::scoped_lock lock(m_windowMutex);
        return isDue() ? switchCupti(!m_cuptiOn) : Status();
    };
    if (!m_sampling)
        return switchIfDue();
    if (const std::scoped_lock lock(m_windowMutex); !isDue())
        return {};
    Status switched;
    m_context.launchGate.holdFor([&] {
        m_context.driver.ctxSynchronize(); // Without the lock, which an exit needs.
        switched = switchIfDue();
    });
    return switched;
}

Status CuptiCollector::switchCupti(bool on)
{
    m_cuptiOn = on;
    if (!on)
        updateWindow();
    if (!on && m_sampler)
        m_sampler->suspendAll();
    WG_TRY(m_trace.setEnabled(on));
    if (on && m_sampler)
        m_sampler->resumeAll();
    m_resumed = on && m_sampling;
    updateWindow();
    return {};
}

/// --delay, --duration and a pause only choose what is kept. Switching CUPTI from this thread while the program
/// launches has hung the program (CUPTI 13.0).
void CuptiCollector::followWindow()
{
    const std::scoped_lock lock(m_windowMutex);
    if (!m_stopped)
        updateWindow();
}

void CuptiCollector::updateWindow()
{
    const TimeNs now = wallClockNs();
    const bool keeps = m_window.isInTime(now) && userPauseStart(m_folder) == 0;
    const bool open = m_cuptiOn && m_window.isOpenAt(now) && keeps;
    const TimeNs changedNs = m_pausedSinceNs == 0 && open ? 0 : now;
    if (std::exchange(m_keeps, keeps) != keeps) {
        keeps ? m_context.kept.open(changedNs) : m_context.kept.close(changedNs);
        if (m_sampler)
            m_sampler->setKeeping(keeps);
    }
    if (m_context.capturing.exchange(open) != open) {
        open ? m_context.captured.open(changedNs) : m_context.captured.close(changedNs);
        if (open)
            writePause(now);
        else
            m_pausedSinceNs = now;
    } else if (!open && now - m_pausedSinceNs >= pausePieceNs) {
        writePause(now);
        m_pausedSinceNs = now;
    }
}

void CuptiCollector::writePause(TimeNs until)
{
    if (const TimeNs since = std::exchange(m_pausedSinceNs, 0); since != 0)
        m_context.writePause({since, until}, "Not capturing");
}

void CuptiCollector::explainEmptyCapture()
{
    const CaptureSettings& settings = m_context.settings;
    std::string cause = "it used CUDA only outside the time that --delay and --duration set";
    if (settings.captureRange)
        cause = std::string("--capture-range waited for a cudaProfilerStart that never came") +
                (settings.delayNs > 0 ? " after the --delay" : "");
    if (userPauseStart(m_folder) != 0)
        cause = "the capture was paused while it ran";
    m_context.out.notice("nothing-captured",
                         "Nothing was captured of a process of the program, because " + cause + '.');
}

void CuptiCollector::poll()
{
    followWindow();
    const auto betweenReplays = m_replay ? m_replay->tryLockBetweenReplays() : std::unique_lock<std::timed_mutex>();
    if (m_replay) {
        m_replay->watch();
        if (!betweenReplays)
            return;
    }
    m_context.launchGate.flushBegins();
    m_trace.flush();
    m_context.launchGate.flushEnds();
    writeHostFunctions(m_context);
}

void CuptiCollector::stop(Then then)
{
    if (m_stopped.exchange(true))
        return;
    if (m_replay)
        m_replay->stop(replayPatienceAtStopNs);
    m_samplerThread.reset();
    if (m_sampler)
        stopSampler(then);
    if (m_replay)
        m_replay->release();
    if (m_throughput)
        m_throughput->stop();
    m_context.claims.releaseAll();
    m_trace.flushForced();
    writeHostFunctions(m_context);
    if (m_stacks)
        m_stacks->stop(); // Last, so that a launch which another thread makes meanwhile has its stack.
    const std::scoped_lock lock(m_windowMutex);
    m_context.capturing = false; // What runs in later exit handlers is not recorded, so it must not be replayed.
    writePause(wallClockNs());
    if (!wasCapturing(TimeRange::all()))
        explainEmptyCapture();
}

/// Other threads may still be launching, as a program's daemon threads do while it exits.
void CuptiCollector::stopSampler(Then then)
{
    if (m_isolation)
        m_isolation->stop();
    // Turning sampling off waits for the GPU, and an exit must not wait for a kernel that never ends.
    const auto end = [&] {
        const bool mayWait = then == Then::GoOn || !m_sampler->isSampling() || m_trace.awaitWork(workPatienceAtExitNs);
        mayWait ? m_sampler->stop() : m_sampler->abandon();
    };
    if (!m_context.launchGate.holdFor(end))
        end();
}

void CuptiCollector::detach()
{
    if (m_replay) { // A replay ends in a callback. Without it, the program's other threads would wait for ever.
        m_replay->stop(m_context.settings.replayTimeoutNs);
        m_replay->release();
    }
    [[maybe_unused]] const Status disabled = m_trace.setEnabled(false); // Nothing is left to tell.
    m_trace.flushForced();
    m_trace.setPolled(false);
    m_context.subscription.stop();
}

Result<std::unique_ptr<Collector>> startCollector(const CaptureSettings& settings, SourceWriter& out,
                                                  const std::string& cubinFolder, LiveContexts* contexts)
{
    const auto driver = Driver::load();
    WG_TRY(driver);
    const auto path = findCupti(settings);
    WG_TRY(path);
    const bool counts = settings.hotspots || settings.counters || settings.throughput;
    const auto cupti = Cupti::load(*path, counts ? Cupti::Use::Counters : Cupti::Use::Trace);
    WG_TRY(cupti);
    auto collector = std::make_unique<CuptiCollector>(settings, *cupti, *driver, out, cubinFolder);
    WG_TRY(collector->start(contexts));
    return std::unique_ptr<Collector>(std::move(collector));
}

} // namespace

Result<std::unique_ptr<Collector>> Collector::start(const CaptureSettings& settings, SourceWriter& out,
                                                    const std::string& cubinFolder)
{
    return startCollector(settings, out, cubinFolder, nullptr);
}

Result<std::unique_ptr<Collector>> Collector::attach(const CaptureSettings& settings, SourceWriter& out,
                                                     const std::string& cubinFolder, LiveContexts& contexts)
{
    return startCollector(settings, out, cubinFolder, &contexts);
}

} // namespace wg
