#include "core/capture/plan/collector.h"

#include "core/base/system/background_thread.h"
#include "core/capture/counters/counter_collector.h"
#include "core/capture/counters/throughput_sampler.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/live_contexts.h"
#include "core/capture/memory/memory_collector.h"
#include "core/capture/plan/detacher.h"
#include "core/capture/plan/plan_runner.h"
#include "core/capture/plan/switch_scheduler.h"
#include "core/capture/trace/dependency_watcher.h"
#include "core/capture/trace/host_functions.h"
#include "core/capture/trace/migrations.h"
#include "core/capture/trace/module_watcher.h"

namespace wg {
namespace {

constexpr DurationNs sampleDrainIntervalNs = 100 * millisecond;

/// The program may be exiting, and a replay may never return.
constexpr DurationNs replayPatienceAtStopNs = 500 * millisecond;
constexpr DurationNs workPatienceAtExitNs = 400 * millisecond;

class CuptiCollector final : public Collector {
public:
    CuptiCollector(const CaptureSettings& settings, const Cupti& cupti, const Driver& driver, SourceWriter& out,
                   const std::string& cubinFolder)
        : m_context{settings, cupti, driver, out},
          m_modules(m_context, settings.hotspots || settings.counters ? cubinFolder : ""), m_trace(m_context),
          m_switch(m_context, m_trace, cubinFolder,
                   [this](DurationNs patienceNs) { return awaitTracedWork(patienceNs); })
    {}

    Status start(LiveContexts* contexts, RangeFinder* finder);
    void poll() override;
    void followFinder() override { m_switch.followFinder(); }
    void stop(Then then) override;
    void detach() override;
    bool wasCapturing(TimeRange range) const override
    {
        // After a long pause the trace comes on only with the next GPU work, but NVTX ranges need not wait for it.
        return (m_context.settings.captureRange ? m_context.captured : m_context.kept).overlaps(range);
    }
    std::uint32_t cuptiVersion() const override { return m_context.cupti.version; }
    bool recordsDependencies() const override { return m_dependencies && m_context.subscription.isStarted(); }

private:
    Status subscribe(bool attaching);
    void watchDevices();
    void watchErrors();
    void addSampler();
    void addMemory();
    void addPlan();
    bool awaitTracedWork(DurationNs patienceNs);
    void stopSampler(Then then);
    void drain();

    CollectContext m_context;
    ModuleWatcher m_modules;
    ActivityTrace m_trace;
    MigrationTrace m_migrations{m_context};
    CaptureSwitch m_switch;
    std::optional<DependencyWatcher> m_dependencies;
    std::optional<PcSampler> m_sampler;
    std::optional<KernelIsolation> m_isolation;
    std::optional<ThroughputSampler> m_throughput;
    std::optional<CounterCollector> m_counters;
    std::optional<BackgroundThread> m_samplerThread; ///< Its own thread, so that a slow drain cannot delay the trace.
    std::optional<StackCollector> m_stacks;
    std::optional<MemoryCollector> m_memory;
    std::optional<PlanRunner> m_plan;
    std::optional<SwitchScheduler> m_scheduler;
    std::optional<Detacher> m_detacher; ///< Not where we came late, and so do not know which threads use CUDA.
};

Status CuptiCollector::start(LiveContexts* contexts, RangeFinder* finder)
{
    watchDevices();
    watchErrors();
    if (finder)
        m_switch.useFinder(*finder);
    if (m_context.settings.dependencies && m_context.cupti.cuptiGetStreamIdEx)
        m_dependencies.emplace(m_context);
    if (m_context.settings.stacks || m_context.settings.operators || m_context.settings.memory)
        m_stacks.emplace(m_context);
    addMemory();
    if (m_context.settings.throughput)
        m_throughput.emplace(m_context);
    else
        addSampler();
    if (m_context.settings.counters && !m_throughput)
        m_counters.emplace(m_context, m_trace, m_sampler ? &*m_sampler : nullptr);
    m_switch.control(m_sampler ? &*m_sampler : nullptr, m_isolation ? &*m_isolation : nullptr);
    m_switch.onTraceSwitched = [this](bool on) {
        m_modules.setTraced(on);
        TensorWatcher::setTraced(on);
    };
    addPlan();
    m_scheduler.emplace(m_context, m_switch);
    m_trace.watchCalls();
    if (!contexts) {
        Detacher& detacher = m_detacher.emplace(m_context, m_trace, m_switch, m_migrations);
        m_switch.beforeSwitch = [&detacher] { detacher.catchUp(); };
    }
    const std::vector<CUcontext> existing = contexts ? contexts->list() : std::vector<CUcontext>();
    if (m_counters && !existing.empty())
        m_counters->safety().assumeSharedMemory();
    WG_TRY(subscribe(contexts != nullptr));
    m_context.clock.align(m_context.cupti);
    WG_TRY(m_trace.start());
    WG_TRY(m_trace.beginRun(contexts != nullptr));
    if (!existing.empty())
        std::ignore = m_migrations.start(); // Most programs have no managed memory, so a failure is no news.
    m_trace.setPolled(true);
    WG_TRY(m_switch.start());
    for (CUcontext context : existing)
        m_context.subscription.announce(context);
    if (m_sampler || m_throughput)
        m_samplerThread.emplace("warpglass-drain", sampleDrainIntervalNs / (m_sampler ? 1 : 2), [this] { drain(); });
    return {};
}

void CuptiCollector::drain()
{
    m_context.launchGate.watch(!m_sampler || m_sampler->hasSession());
    m_sampler ? m_sampler->drain() : m_throughput->drain();
}

Status CuptiCollector::subscribe(bool attaching)
{
    // torch.profiler keeps CUPTI's one subscription even when it is idle. The trace and the samples can do without.
    Status subscribed = m_context.subscription.start();
    if (subscribed || !attaching)
        return subscribed;
    if (m_counters || (m_stacks && !m_context.settings.plansStacks) || m_isolation)
        return Error{"counters, stacks, operators, memory and isolated need CUPTI's callbacks, but " +
                     subscribed.error().message};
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

void CuptiCollector::addSampler()
{
    if (!m_context.settings.hotspots)
        return;
    if (!m_context.cupti.canSampleWhileTracing())
        return m_context.out.notice("hotspots-unavailable",
                                    "There are no PC samples, because CUPTI " + m_context.cupti.release() +
                                        " cannot sample while it traces. " + cuptiRemedy(12) + ". The trace is whole.");
    m_sampler.emplace(m_context, [this] { return awaitTracedWork(0); });
    if (m_context.settings.isolated)
        m_isolation.emplace(m_context, *m_sampler, [this](CUcontext context) { m_switch.traceGraphs(context); });
}

void CuptiCollector::addMemory()
{
    StackCollector* stacks = m_stacks && m_context.settings.memory ? &*m_stacks : nullptr;
    MemoryCollector& memory = m_memory.emplace(
        m_context, stacks ? std::bind_front(&StackCollector::captureForAllocation, stacks) : AllocationStacks());
    if (stacks)
        stacks->onMemoryDetailed([&memory](bool on) { memory.setDetailed(on); });
}

void CuptiCollector::addPlan()
{
    StackCollector* stacks = m_stacks && m_context.settings.plansStacks ? &*m_stacks : nullptr;
    if (!m_context.settings.plansStacks && !m_context.settings.plansHotspots)
        return;
    PlanRunner& plan = m_plan.emplace(m_context, m_switch, stacks);
    m_switch.onCaptureChanged = [&plan] { plan.followCapture(); };
}

bool CuptiCollector::awaitTracedWork(DurationNs patienceNs)
{
    const auto betweenLaunches =
        m_counters ? m_counters->tryLockBetweenLaunches() : std::unique_lock<std::timed_mutex>();
    return (!m_counters || betweenLaunches) && m_trace.awaitWork(patienceNs);
}

void CuptiCollector::poll()
{
    const auto attached = m_detacher ? m_detacher->attach() : std::unique_lock<std::mutex>();
    m_switch.poll();
    if (m_memory)
        m_memory->flush();
    if (m_detacher && !attached)
        return;
    m_context.out.noticeCaughtException();
    const auto betweenLaunches =
        m_counters ? m_counters->tryLockBetweenLaunches() : std::unique_lock<std::timed_mutex>();
    if (m_counters) {
        m_counters->watch();
        if (!betweenLaunches)
            return;
    }
    m_context.launchGate.flushBegins();
    m_trace.flush();
    m_context.launchGate.flushEnds();
    if (m_counters)
        m_counters->followTrace();
    writeHostFunctions(m_context);
    if (m_plan)
        m_plan->poll();
    if (m_stacks)
        m_stacks->poll(m_switch.isInLongPause());
    if (m_scheduler)
        m_scheduler->poll();
    if (m_detacher)
        m_detacher->poll();
}

void CuptiCollector::stop(Then then)
{
    if (!m_switch.retire())
        return;
    if (m_detacher)
        m_detacher->attach();
    if (m_counters)
        m_counters->stop(replayPatienceAtStopNs, then == Then::Exit);
    m_samplerThread.reset();
    if (m_sampler)
        stopSampler(then);
    if (m_counters)
        m_counters->release();
    if (m_throughput)
        m_throughput->stop();
    m_context.claims.releaseAll();
    m_context.heapFiller.stop();
    m_trace.flushForced();
    if (const auto betweenLaunches =
            m_counters ? m_counters->tryLockBetweenLaunches() : std::unique_lock<std::timed_mutex>())
        m_counters->followTrace();
    m_trace.checkDelivery();
    writeHostFunctions(m_context);
    if (m_memory)
        m_memory->stop();
    if (m_stacks)
        m_stacks->stop(); // Last, so that a launch which another thread makes meanwhile has its stack.
    m_switch.finish();
    m_context.out.noticeCaughtException();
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
    if (m_counters) { // A replay ends in a callback. Without it, the program's other threads would wait for ever.
        m_counters->stop(m_context.settings.replayTimeoutNs, false);
        m_counters->releaseContexts();
    }
    [[maybe_unused]] const Status disabled = m_trace.setEnabled(false); // Nothing is left to tell.
    m_trace.endRun();
    m_trace.flushForced();
    m_trace.setPolled(false);
    m_context.subscription.stop();
}

Result<std::unique_ptr<Collector>> startCollector(const CaptureSettings& settings, SourceWriter& out,
                                                  const std::string& cubinFolder, LiveContexts* contexts,
                                                  RangeFinder* finder)
{
    const auto driver = Driver::load();
    WG_TRY(driver);
    const auto path = findCupti(settings);
    WG_TRY(path);
    const bool counts = settings.hotspots || settings.counters || settings.throughput;
    const auto cupti = Cupti::load(*path, counts ? Cupti::Use::Counters : Cupti::Use::Trace);
    WG_TRY(cupti);
    auto collector = std::make_unique<CuptiCollector>(settings, *cupti, *driver, out, cubinFolder);
    WG_TRY(collector->start(contexts, finder));
    return std::unique_ptr<Collector>(std::move(collector));
}

} // namespace

Result<std::unique_ptr<Collector>> Collector::start(const CaptureSettings& settings, SourceWriter& out,
                                                    const std::string& cubinFolder, RangeFinder* finder)
{
    return startCollector(settings, out, cubinFolder, nullptr, finder);
}

Result<std::unique_ptr<Collector>> Collector::attach(const CaptureSettings& settings, SourceWriter& out,
                                                     const std::string& cubinFolder, LiveContexts& contexts)
{
    return startCollector(settings, out, cubinFolder, &contexts, nullptr);
}

} // namespace wg
