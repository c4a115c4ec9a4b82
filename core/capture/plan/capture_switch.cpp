#include "core/capture/plan/capture_switch.h"

#include "core/base/system/process.h"
#include "core/format/pause_protocol.h"

namespace wg {
namespace {

constexpr DurationNs patienceAtRangeNs = 100 * millisecond;

/// Even an idle GPU takes a moment to say so.
constexpr DurationNs patienceAfterWaitNs = 2 * millisecond;

constexpr DurationNs idleNoticedWithinNs = 15 * millisecond;

/// A pause is written in pieces, which readers join, so that it shows live and survives the death of the process.
constexpr DurationNs pausePieceNs = 200 * millisecond;

/// The trace goes off after this much of a pause.
constexpr DurationNs traceOffAfterNs = second;

/// It comes back this long before a window, so that the wait for a full queue lies outside it.
constexpr DurationNs windowLeadNs = 1500 * millisecond;

} // namespace

CaptureSwitch::CaptureSwitch(CollectContext& context, ActivityTrace& trace, std::string folder,
                             std::function<bool(DurationNs)> awaitTracedWork)
    : m_context(context), m_trace(trace), m_folder(std::move(folder)), m_awaitTracedWork(std::move(awaitTracedWork)),
      m_window(context.settings), m_pausedSinceNs(context.settings.startNs)
{}

void CaptureSwitch::control(PcSampler* sampler, KernelIsolation* isolation)
{
    m_sampler = sampler;
    m_isolation = isolation;
    if (m_context.settings.captureRange)
        watchRange();
    m_waits.add(afterWait(m_context.subscription, [this](CUcontext) {
        if (m_waits.isOn())
            retry();
    }));
    if (sampler && !isolation)
        m_restarting.own(
            onLaunch(m_context.subscription, [this](const LaunchCall& launch) { markRestart(launch); }, true));
}

void CaptureSwitch::watchRange()
{
    Subscription& subscription = m_context.subscription;
    for (const bool starts : {true, false}) {
        subscription.onDriverCall(starts ? "cuProfilerStart" : "cuProfilerStop",
                                  [this, starts](const CUpti_CallbackData& call) {
                                      if (call.callbackSite == CUPTI_API_EXIT)
                                          setInRange(starts, call.correlationId);
                                  });
    }
    subscription.onDriverCall("cuStreamEndCapture", [this](const CUpti_CallbackData& call) {
        if (call.callbackSite != CUPTI_API_EXIT)
            return;
        retry();
        reportLateSamples();
    });
}

void CaptureSwitch::useFinder(RangeFinder& finder)
{
    m_finder = &finder;
    if (!finder.needsLaunches())
        return;
    Subscription& subscription = m_context.subscription;
    m_counting.add(afterWait(subscription, [this](CUcontext) { m_finder->waited(); }));
    m_counting.add(beforeWork(subscription, [this](const LaunchedWork& work) {
        if (!m_finder->needsLaunches() || m_context.launchGate.isCapturingStream())
            return;
        m_finder->launched(work.handle, work.symbol);
        if (m_changingRange || m_finder->isInside() != m_window.isInRange())
            setInRange(m_finder->isInside(), work.correlation);
    }));
    m_counting.set(true);
}

/// Inside CUPTI's callback our own calls to the driver are not traced, and the call has a correlation id, which tells
/// the range's launches from the others.
void CaptureSwitch::followFinder()
{
    // Another thread may be ending the range just as this one begins it again.
    if (const bool isInside = m_finder->isInside(); (m_changingRange || isInside != m_window.isInRange()) && !m_retired)
        isInside ? m_context.driver.profilerStart() : m_context.driver.profilerStop();
}

Status CaptureSwitch::start()
{
    if (m_finder)
        m_window.setInRange(m_finder->isInside());
    if (m_window.isOpenAt(wallClockNs()))
        m_pausedSinceNs = userPauseStart(m_folder); // No CUDA work came before this, so no more was missed.
    else
        m_pausedSinceNs = m_window.endedAt(wallClockNs(), m_pausedSinceNs);
    updateLongPause();
    if (m_context.settings.plansHotspots)
        m_wantsSamples = m_keepsSoon;
    return follow(true);
}

/// Other threads' launches must not race a switch. Holding them takes 10 ms, which a range that comes in every step is
/// spared unless it switches the sampler.
void CaptureSwitch::whileOthersWait(const std::function<void()>& change)
{
    beforeSwitch();
    const auto held = [&] {
        if ((!m_sampler && m_changingRange) || !m_context.launchGate.holdFor(change))
            change();
    };
    m_isolation ? m_isolation->betweenLaunches(held) : held();
}

/// Any wait for the GPU would spoil a stream capture.
bool CaptureSwitch::awaitIdle(DurationNs patienceNs)
{
    return !m_context.launchGate.isCapturingStream() && (!m_traceOn || m_awaitTracedWork(patienceNs)) &&
           m_context.gpuWait.untilIdle(std::max(patienceNs, patienceAfterWaitNs),
                                       m_sampler ? m_sampler->contexts() : std::vector<CUcontext>());
}

void CaptureSwitch::setInRange(bool inRange, std::uint32_t correlation)
{
    const std::scoped_lock lock(m_rangeMutex);
    m_changingRange = true;
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> done(&m_changingRange,
                                                                                [](auto* flag) { *flag = false; });
    inRange = m_finder ? m_finder->isInside() : inRange; // The program's own calls then count for nothing.
    if (m_retired || m_window.isInRange() == inRange)
        return;
    whileOthersWait([&] {
        const bool idle = awaitIdle(patienceAtRangeNs); // Without the lock, which an exit needs.
        endUntracedWork();
        if (inRange && !m_inLongPause && !idle && !m_context.launchGate.isCapturingStream())
            beginUntracedWork();
        inRange ? m_context.ignored.end(correlation) : m_context.ignored.begin(correlation);
        m_window.setInRange(inRange);
        report(follow(idle));
    });
    reportLateSamples();
    if (m_due || m_untracedSinceNs != 0)
        m_waits.set(true);
}

/// Work is queued that will have no records. Until it is known to have ended, the time is unknown and not idle.
void CaptureSwitch::beginUntracedWork()
{
    m_untracedSinceNs = wallClockNs();
    m_context.out.notice("earlier-work-missing",
                         std::string("The GPU was not known to be idle when the capture began. Earlier work is not in "
                                     "the trace, so idle time is unknown "
                                     "until the program has waited for it.") +
                             (m_context.settings.captureRange ? " Synchronise before the range." : ""),
                         Severity::Info);
}

void CaptureSwitch::endUntracedWork()
{
    if (const TimeNs sinceNs = m_untracedSinceNs.exchange(0); sinceNs != 0)
        m_context.out.writeOne(LossRecord{sinceNs, wallClockNs(), 0, LossCause::Unseen});
}

void CaptureSwitch::retry()
{
    if (m_untracedSinceNs != 0 && !m_context.launchGate.isCapturingStream() && !m_context.gpuWait.hasLateWork())
        endUntracedWork();
    switchIfIdle();
}

void CaptureSwitch::switchIfIdle()
{
    if (!m_due || m_retired)
        return;
    beforeSwitch();
    if (!awaitIdle(0))
        return;
    const TimeNs sinceNs = wallClockNs();
    const bool wasCapturing = m_context.capturing;
    whileOthersWait([this] {
        // Another thread may have launched meanwhile.
        if (const bool idle = awaitIdle(0); idle || m_traceOn)
            report(follow(idle));
    });
    if (wasCapturing)
        writeSwitch(sinceNs);
}

bool CaptureSwitch::switchWhenIdle(DurationNs patienceNs)
{
    if (!m_due || m_retired)
        return !m_due;
    const TimeNs sinceNs = wallClockNs();
    const bool wasCapturing = m_context.capturing;
    TimeNs pausedNs = sinceNs;
    whileOthersWait([&] {
        if (m_context.launchGate.isCapturingStream() && (m_traceOn || !m_context.launchGate.assumesStreamCapture()))
            return;
        const bool idle = m_traceOn ? m_awaitTracedWork(patienceNs) && awaitIdle(0) : awaitIdle(patienceNs);
        // Until just now the GPU ran its queue as it would have without us, so that is no pause of the steps.
        if (idle)
            pausedNs = std::max(sinceNs, wallClockNs() - idleNoticedWithinNs);
        if (!idle && !m_traceOn && wantsTrace()) {
            beginUntracedWork();
            m_waits.set(true);
        }
        report(follow(idle));
    });
    if (!wasCapturing)
        return !m_due;
    if (pausedNs > sinceNs)
        m_context.out.writeOne(RangeRecord{.startNs = sinceNs,
                                           .durationNs = pausedNs - sinceNs,
                                           .name = m_context.out.string("Warpglass waits for the GPU"),
                                           .thread = currentThreadId(),
                                           .kind = RangeKind::FullQueue});
    writeSwitch(pausedNs);
    return !m_due;
}

void CaptureSwitch::writeSwitch(TimeNs sinceNs)
{
    const std::scoped_lock lock(m_mutex);
    if (m_context.capturing)
        m_context.writePause({sinceNs, wallClockNs()}, m_due            ? "Timed out waiting for the GPU"
                                                       : m_wantsSamples ? "Starting PC sampling"
                                                                        : "Stopping PC sampling");
}

void CaptureSwitch::wantSamples(bool wanted)
{
    const std::scoped_lock lock(m_mutex);
    m_wantsSamples = wanted;
}

bool CaptureSwitch::isSampling()
{
    const std::scoped_lock lock(m_mutex);
    return m_samplerOn && !m_sampler->isRefused();
}

CaptureSwitch::Due CaptureSwitch::due()
{
    const std::scoped_lock lock(m_mutex);
    if (m_retired || !m_window.isInRange() || m_changingRange)
        return Due::No; // The range's own switches come first.
    updateDue();
    if (wantsTrace() && !m_traceOn)
        return Due::Now;
    // A range whose samples are late does not hold the program up for them, and says so.
    const bool waitsForProgram = m_context.settings.captureRange && !m_context.settings.plansHotspots && !m_inLongPause;
    return m_due && !waitsForProgram ? Due::Soon : Due::No;
}

bool CaptureSwitch::wantsToDetach()
{
    // A capture range could begin in the moment without callbacks.
    const bool isOver = m_window.timeUntilOpen(wallClockNs()) == INT64_MAX || (m_finder && m_finder->isOver());
    const std::scoped_lock lock(m_mutex);
    return m_hasTraced && !m_traceOn && !m_samplerOn && !m_retired && !whyTraceStaysOn() &&
           (m_context.settings.captureRange ? isOver : m_inLongPause.load());
}

void CaptureSwitch::updateDue()
{
    m_due = m_traceOn != wantsTrace() || (m_sampler && m_samplerOn && m_sampler->hasNewTargets()) ||
            (m_sampler && !m_sampler->isRefused() && m_samplerOn != (wantsTrace() && m_wantsSamples));
}

void CaptureSwitch::report(const Status& switched)
{
    if (!switched)
        m_context.out.notice("trace-failed", switched.error().message, Severity::Error);
}

void CaptureSwitch::reportLateSamples()
{
    if (const std::scoped_lock lock(m_mutex);
        m_due && m_wantsSamples && m_window.isInRange() && !m_context.launchGate.isCapturingStream())
        m_context.out.notice("samples-late",
                             "The GPU was busy when the capture range began, so there are no PC samples until the "
                             "program next waited for all its work. Synchronise before the range.");
}

Status CaptureSwitch::follow(bool idle)
{
    const std::scoped_lock lock(m_mutex);
    if (m_retired)
        return {};
    const bool traces = wantsTrace();
    const bool isFirst = !std::exchange(m_hasFollowed, true);
    if (traces && !m_traceOn.exchange(true)) {
        m_hasTraced = true;
        onTraceSwitched(true);
        WG_TRY(m_trace.setEnabled(true));
    }
    if (!traces)
        updateWindow();
    const bool samples = traces && m_wantsSamples;
    if (m_sampler && idle &&
        (std::exchange(m_samplerOn, samples) != samples || (samples && m_sampler->hasNewTargets()))) {
        samples ? m_sampler->resumeAll() : m_sampler->suspendAll();
        m_resumed = samples && !m_isolation &&
                    (!isFirst || m_context.settings.captureRange || m_context.settings.plansHotspots);
        if (m_resumed)
            m_restarting.set(true);
    }
    if (!traces && idle && m_traceOn.exchange(false)) {
        m_trace.flush(); // CUPTI gives wrong ends to the nodes of a graph whose times it has not read by now.
        onTraceSwitched(false);
        if (m_sampler && m_inLongPause)
            m_sampler->releaseClaims();
        WG_TRY(m_trace.setEnabled(false));
    }
    updateDue();
    updateWindow();
    return {};
}

/// That waits for every sampled GPU, and the work of another may be waiting for this graph.
void CaptureSwitch::traceGraphs(CUcontext context)
{
    const std::scoped_lock lock(m_mutex);
    if (m_trace.allowsOverlap() || !m_traceOn || m_retired || (m_sampler->isSampling(context) && !m_awaitTracedWork(0)))
        return;
    const TimeNs sinceNs = wallClockNs();
    m_sampler->suspendAll();
    if (const Status changed = m_trace.allowOverlap(); !changed)
        m_context.out.notice("trace-failed", changed.error().message, Severity::Error);
    if (m_samplerOn)
        m_sampler->resumeAll();
    m_context.writePause({sinceNs, wallClockNs()}, "Restarting PC sampling");
    m_context.out.notice("graph-not-isolated",
                         "The program launches graphs, whose nodes can overlap. From the first one on, each block "
                         "carries the few instructions that CUPTI needs to time them.",
                         Severity::Info);
}

/// CUPTI puts off the real work of resuming PC sampling to the next launch. That is our time, not the program's.
void CaptureSwitch::markRestart(const LaunchCall& launch)
{
    thread_local TimeNs sinceNs = 0;
    if (launch.entering() && m_resumed && m_resumed.exchange(false))
        sinceNs = wallClockNs();
    if (launch.entering() || sinceNs == 0)
        return;
    m_context.writePause({std::exchange(sinceNs, 0), wallClockNs()}, "Restarting PC sampling");
    m_restarting.set(m_resumed);
}

/// It never switches CUPTI: doing that from this thread while the program launches has hung the program (CUPTI 13.0).
void CaptureSwitch::poll()
{
    m_context.ignored.prune();
    if (m_finder && !m_finder->needsLaunches())
        m_counting.set(false);
    const std::scoped_lock lock(m_mutex);
    if (m_retired)
        return;
    updateWindow();
    updateLongPause();
}

const char* CaptureSwitch::whyTraceStaysOn() const
{
    const CaptureSettings& settings = m_context.settings;
    if (!m_context.cupti.canStopTracing())
        return "turning it off can deadlock CUPTI 13.0 before Update 1. Use a newer CUPTI";
    if (settings.counters || settings.isolated || settings.throughput || settings.wholeGraphs)
        return "counters, isolated, throughput and --whole-graphs need it";
    return nullptr;
}

void CaptureSwitch::updateLongPause()
{
    const TimeNs now = wallClockNs();
    const DurationNs untilWindowNs = userPauseStart(m_folder) != 0 ? INT64_MAX : m_window.timeUntilOpen(now);
    m_keepsSoon = untilWindowNs < windowLeadNs;
    if (m_keepsSoon)
        m_lastKeptNs = now;
    const bool isLong =
        now - m_lastKeptNs >= traceOffAfterNs && (m_inLongPause || untilWindowNs >= windowLeadNs + traceOffAfterNs);
    const char* obstacle = whyTraceStaysOn();
    if (isLong && obstacle && m_traceOn)
        m_context.out.notice("trace-stays-on",
                             std::string("The program pays for the trace outside the capture too, because ") +
                                 obstacle + '.',
                             Severity::Info);
    m_inLongPause = isLong && !obstacle;
}

void CaptureSwitch::updateWindow()
{
    const TimeNs now = wallClockNs();
    const bool keeps = m_window.isInTime(now) && userPauseStart(m_folder) == 0;
    const bool open = m_traceOn && m_window.isOpenAt(now) && keeps;
    const TimeNs changedNs = m_pausedSinceNs == 0 && open ? 0 : now;
    if (std::exchange(m_keeps, keeps) != keeps)
        keeps ? m_context.kept.open(changedNs) : m_context.kept.close(changedNs);
    // After a range's end its own work may still run. Once later work shows in the trace, the samples are not its own.
    const bool keepsSamples = keeps && !(m_due && !m_window.isInRange() && m_context.ignored.hasMetAny());
    if (m_sampler && std::exchange(m_keepsSamples, keepsSamples) != keepsSamples)
        m_sampler->setKeeping(keepsSamples);
    if (m_context.capturing.exchange(open) != open) {
        open ? m_context.captured.open(changedNs) : m_context.captured.close(changedNs);
        if (open)
            writePause(now);
        else
            m_pausedSinceNs = now;
        onCaptureChanged();
    } else if (!open && now - m_pausedSinceNs >= pausePieceNs) {
        writePause(now);
        m_pausedSinceNs = now;
    }
}

void CaptureSwitch::writePause(TimeNs until)
{
    if (const TimeNs since = std::exchange(m_pausedSinceNs, 0); since != 0)
        m_context.writePause({since, until}, "Not capturing");
}

void CaptureSwitch::finish()
{
    const std::scoped_lock lock(m_mutex);
    m_context.capturing = false; // What runs in later exit handlers is not recorded, so it must not be replayed.
    writePause(wallClockNs());
    endUntracedWork();
    if (m_context.captured.overlaps(TimeRange::all()))
        return;
    const CaptureSettings& settings = m_context.settings;
    std::string cause = "it used CUDA only outside the time that --delay and --duration set";
    if (settings.captureRange)
        cause = std::string("--capture-range waited for a cudaProfilerStart that never came") +
                (settings.delayNs > 0 ? " after the --delay" : "");
    if (m_finder)
        cause = m_finder->whyNeverInside();
    if (userPauseStart(m_folder) != 0)
        cause = settings.startPaused ? "--start-paused waited for a `warpglass resume` that did not come while it ran"
                                     : "the capture was paused while it ran";
    m_context.out.notice("nothing-captured",
                         "Nothing was captured of a process of the program, because " + cause + '.');
}

} // namespace wg
