#include "core/capture/counters/counter_collector.h"

#include "core/base/caught_exceptions.h"
#include "core/base/symbol_names.h"
#include "core/base/system/process.h"

namespace wg {
namespace {

constexpr DurationNs gatePatienceNs = 5 * second;
constexpr DurationNs releasePatienceNs = 50 * millisecond;
constexpr DurationNs patienceBeforeReleaseNs = second;
constexpr DurationNs betweenProgressNs = 2 * second;
constexpr std::chrono::milliseconds holderPatience(200);

/// Whether the program is held at this thread's present launch.
thread_local bool heldHere = false;

std::string labelOf(const std::string& symbol)
{
    return shortName(demangle(symbol));
}

} // namespace

CounterCollector::CounterCollector(CollectContext& context, ActivityTrace& trace, PcSampler* sampler)
    : m_context(context), m_trace(trace), m_safety(context), m_plan(context.settings),
      m_hardware(context, trace, sampler)
{
    m_hardware.onRoundEnded = [this](std::uint64_t round, bool isComplete) {
        const std::scoped_lock lock(m_planMutex);
        m_plan.endRound(round, isComplete);
    };
    m_hardware.onUnavailable = [this](Action action) {
        const std::scoped_lock lock(m_planMutex);
        m_plan.forgo(action);
    };
    if (!context.cupti.canStopTracing()) { // Both switch the trace at each launch.
        m_plan.forgo(Action::Pass);
        m_plan.forgo(Action::CountInstructions);
        context.out.notice("passes-unavailable", "Counters come from replays only, and instructions are not counted, "
                                                 "because that can deadlock CUPTI 13.0 before Update 1. " +
                                                     cuptiRemedy(13) + '.');
    }
    onLaunch(context.subscription,
             [this](const LaunchCall& launch) { launch.entering() ? entering(launch) : leaving(launch); });
    onOtherWork(context.subscription, [this](const CUpti_CallbackData& call, OtherWork kind) {
        std::unique_lock lock(m_planMutex);
        if (kind == OtherWork::Graph && call.callbackSite == CUPTI_API_ENTER)
            m_plan.launchedGraph();
        const bool keepsRound = kind == OtherWork::Graph && m_plan.isInRound(); // It runs between measured launches.
        lock.unlock();
        passGate(call, kind == OtherWork::Graph, kind != OtherWork::Memory && !keepsRound);
    });
    m_waits.add(afterWait(context.subscription, [this](CUcontext) {
        const std::scoped_lock lock(m_planMutex);
        m_plan.waited();
    }));
    m_waits.set(true);
    // Ending a round flushes the trace, which CUPTI allows in the callback of a call, but not in that of a context.
    for (const char* function : {"cuCtxDestroy", "cuDevicePrimaryCtxReset"}) {
        context.subscription.onDriverCall(function, [this](const CUpti_CallbackData& call) {
            if (call.callbackSite == CUPTI_API_ENTER)
                releaseContexts();
        });
    }
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, [this](const CUpti_ResourceData& created) {
        const std::scoped_lock lock(m_planMutex);
        m_contexts.push_back(created.context);
    });
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                    [this](const CUpti_ResourceData& ending) {
                                        releaseContexts();
                                        const std::scoped_lock lock(m_planMutex);
                                        std::erase(m_contexts, ending.context);
                                    });
}

std::vector<CUcontext> CounterCollector::contexts()
{
    const std::scoped_lock lock(m_planMutex);
    return m_contexts;
}

/// Freeing the hardware waits for the GPU, whose work may be waiting for the call that we are in.
bool CounterCollector::mayRelease()
{
    return m_hardware.isHeld() && !m_context.launchGate.isCapturingStream() &&
           m_context.gpuWait.untilIdle(std::min(patienceBeforeReleaseNs, m_safety.patienceNs()), contexts());
}

void CounterCollector::passGate(const CUpti_CallbackData& call, bool launches, bool freesHardware)
{
    // CUPTI puts off the real work of restarting PC sampling, about 90 ms, to the next launch. That is our time too.
    thread_local TimeNs restartingSinceNs = 0;
    if (call.callbackSite == CUPTI_API_ENTER) {
        freesHardware = freesHardware && mayRelease();
        if (freesHardware)
            releaseAlone();
        m_gate.enter();
        if (freesHardware)
            release();
        if (launches && !m_context.launchGate.isCapturingStream() && m_hardware.takeSamplingRestart())
            restartingSinceNs = wallClockNs();
        return;
    }
    m_gate.leave();
    if (launches && restartingSinceNs != 0)
        writePause(std::exchange(restartingSinceNs, 0), "Restarting PC sampling", Action::Replay);
}

CounterPlan::Decision CounterCollector::decide(const LaunchCall& launch)
{
    // Synchronising, as each action must, would invalidate a stream capture on any thread.
    const CUpti_CallbackData& call = launch.call;
    if (m_hardware.hasFailed() || m_stopped || m_context.launchGate.isCapturingStream() || !call.symbolName ||
        !call.context)
        return {};
    const bool isChosen = m_context.settings.device < 0 || m_context.isChosen(m_context.deviceOf(call.context));
    const std::uint32_t name = m_context.out.string(call.symbolName);
    const auto& [x, y, z] = launch.grid;
    const auto& [u, v, w] = launch.block;
    const std::scoped_lock lock(m_planMutex);
    if (!m_context.capturing)
        m_plan.launchedOutsideCapture();
    if (!isChosen || !m_context.capturing)
        return {.keepsHardware = m_plan.isInRound()};
    return m_plan.decide({launch.function,
                          call.symbolName,
                          {x, y, z, u, v, w, launch.dynamicSharedBytes},
                          launch.cooperative,
                          call.context,
                          name,
                          steadyClockNs()});
}

void CounterCollector::entering(const LaunchCall& launch)
{
    const CounterPlan::Decision decision = decide(launch);
    if (decision.newReason)
        passOver(m_context.out, launch.call.symbolName, decision.newReason);
    if (decision.action != Action::None && m_gate.close(m_isGateBlocked ? 0 : gatePatienceNs)) {
        m_isGateBlocked = false;
        m_launchMutex.lock();
        try {
            heldHere = !m_context.launchGate.isCapturingStream() && isWanted() && hold(launch, decision);
        } catch (...) {
            noteCaughtException("starting the counters"); // The gate must open all the same.
        }
        if (heldHere)
            return;
        m_launchMutex.unlock();
        m_gate.open();
    } else if (decision.action != Action::None && (!m_isGateBlocked.exchange(true) || decision.launch == 0)) {
        passOver(m_context.out, launch.call.symbolName, "another thread was inside a long CUDA call");
    }
    passGate(launch.call, true, !decision.keepsHardware);
}

void CounterCollector::leaving(const LaunchCall& launch)
{
    if (!heldHere || !m_held || m_held->correlation != launch.call.correlationId)
        return passGate(launch.call, true, false);
    heldHere = false;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    const std::scoped_lock lock(std::adopt_lock, m_launchMutex);
    const HeldLaunch held = *std::exchange(m_held, std::nullopt);
    if (held.decision.action == Action::Check)
        return finishCheck(held, launch);
    const std::optional<DurationNs> durationNs = m_hardware.finish(held, hasSucceeded(launch.call));
    followTrace();
    if (const std::scoped_lock planLock(m_planMutex); durationNs)
        m_plan.succeeded(held.decision, *durationNs);
    endPause(held);
}

bool CounterCollector::awaitIdle(const HeldLaunch& held)
{
    const bool hadLateWork = m_context.gpuWait.hasLateWork();
    const char* refusal = nullptr;
    std::vector<CUcontext> others;
    if (const Action action = held.decision.action;
        action == Action::Pass || action == Action::CountInstructions ||
        (action == Action::Replay && m_hardware.isHeld() && m_hardware.holder() != held.context))
        others = contexts();
    if (!m_context.gpuWait.untilIdle(m_safety.patienceNs(), others))
        refusal = "earlier work was still running, and may have been waiting for this launch";
    else if (!m_gate.seal())
        refusal = "other threads needed the GPU while earlier work was still running";
    if (!refusal)
        return true;
    const std::scoped_lock lock(m_planMutex);
    if (hadLateWork && held.decision.action == Action::Check && held.decision.launch > 0)
        return false; // That cost no time, so it can be tried again.
    const char* exclusion = m_context.settings.launchCount == 0 ? m_plan.failed(held.decision) : nullptr;
    passOver(m_context.out, held.symbol, exclusion ? exclusion : refusal);
    return false;
}

bool CounterCollector::hold(const LaunchCall& launch, CounterPlan::Decision decision)
{
    const CUpti_CallbackData& call = launch.call;
    const char* refusal = decision.action == Action::Replay ? m_safety.refusal(launch) : nullptr;
    if (refusal)
        passOver(m_context.out, call.symbolName, refusal);
    if (const std::scoped_lock lock(m_planMutex); refusal)
        decision.action = m_plan.insteadOfReplay(decision);
    else if (decision.action == Action::Pass && !m_plan.isDue(decision.turn))
        decision.action = Action::None;
    HeldLaunch held{decision, call.symbolName, call.correlationId, call.context};
    // The wait for queued work is the program's own time, so the pause begins after it.
    if (decision.action == Action::None || !awaitIdle(held))
        return false;
    if (decision.action == Action::Check) {
        if (!decision.keepsHardware && mayRelease())
            m_hardware.release();
        m_trace.flush(); // How long to wait depends on its earlier launches.
        followTrace();
        m_held = std::move(held);
        return true;
    }
    setWatched(held.symbol);
    const bool idle = m_context.driver.ctxSynchronize() == CUDA_SUCCESS;
    held.pausedNs = wallClockNs();
    if (idle && m_hardware.begin(held)) {
        m_held = std::move(held);
        return true;
    }
    endPause(held);
    return false;
}

void CounterCollector::finishCheck(const HeldLaunch& held, const LaunchCall& launch)
{
    const bool mayWaitForHost = m_safety.mayWaitForHost(launch);
    std::unique_lock lock(m_planMutex);
    const DurationNs patienceNs = m_plan.patienceOfCheckNs(held.decision, mayWaitForHost);
    lock.unlock();
    const bool ended = m_context.gpuWait.untilIdle(patienceNs);
    m_trace.flush(); // So that even a short program's kernels can be ranked.
    followTrace();
    lock.lock();
    if (ended) {
        m_safety.setMayWait(launch.function, false);
        m_plan.succeeded(held.decision);
    } else if (const char* exclusion = m_plan.failed(held.decision)) {
        m_safety.setMayWait(launch.function, true);
        passOver(m_context.out, held.symbol, exclusion);
    }
}

void CounterCollector::endPause(const HeldLaunch& held)
{
    const Action action = held.decision.action;
    writePause(held.pausedNs,
               action == Action::Pass
                   ? "Counter pass " + std::to_string(held.decision.turn.pass + 1) + " of " +
                         std::to_string(m_hardware.passes())
                   : (action == Action::Replay ? "Replaying " : "Counting the instructions of ") + labelOf(held.symbol),
               action);
    setWatched({});
}

void CounterCollector::followTrace()
{
    m_hardware.writeLaunches();
    const std::scoped_lock lock(m_planMutex);
    m_plan.addTimes(m_context.usageForCounters.take());
}

void CounterCollector::stop(DurationNs patienceNs, bool isExiting)
{
    m_stopped = true;
    if (const std::scoped_lock lock(m_planMutex); m_plan.matchedNothing())
        m_context.out.notice("no-kernel-matched", "A process has no counters, because --kernels matched none of its "
                                                  "kernels. `warpglass report --section kernels` lists their names.");
    else if (m_plan.ranOutOfTime())
        m_context.out.notice("replay-budget",
                             "Replays used up their time, so some kernels have no counters. Raise "
                             "--replay-budget, or narrow the run with --kernels, --metrics or --delay.");
    if (heldHere)
        return;
    const std::unique_lock lock(m_launchMutex, std::chrono::nanoseconds(patienceNs));
    if (!lock)
        return m_context.out.notice(
            "replay-lost-records", "A launch is missing, because the capture ended during its replay or counter pass.");
    m_hardware.stop(patienceNs, isExiting);
}

/// Other threads' launches must not race the restart of the sampler. One that is in a long call is not waited for.
void CounterCollector::releaseAlone()
{
    if (!m_hardware.isHeld() || !m_gate.close(releasePatienceNs))
        return;
    const std::unique_ptr<WorkGate, void (*)(WorkGate*)> reopen(&m_gate, [](WorkGate* gate) { gate->open(); });
    release();
}

void CounterCollector::release()
{
    if (!m_hardware.isHeld() || heldHere)
        return;
    const std::unique_lock lock(m_launchMutex, holderPatience);
    const TimeNs sinceNs = wallClockNs();
    if (!lock || !m_hardware.isHeld())
        return;
    m_hardware.release();
    writePause(sinceNs, "Freeing the counters", Action::Pass);
}

void CounterCollector::releaseContexts()
{
    release();
    if (const std::unique_lock lock =
            heldHere ? std::unique_lock<std::timed_mutex>() : std::unique_lock(m_launchMutex, holderPatience))
        instruction_counter::unconfigure(m_context.cupti);
}

void CounterCollector::setWatched(const std::string& symbol)
{
    const std::scoped_lock lock(m_planMutex);
    m_watchedSymbol = symbol;
    m_watchedSinceNs = symbol.empty() ? 0 : steadyClockNs();
}

void CounterCollector::writePause(TimeNs sinceNs, const std::string& name, Action action)
{
    const DurationNs pauseNs = wallClockNs() - sinceNs;
    m_context.writePause({sinceNs, sinceNs + pauseNs}, name, currentThreadId());
    const std::scoped_lock lock(m_planMutex);
    m_plan.spend(action, pauseNs);
    m_pausedNs += pauseNs;
    m_latestPause = name;
}

void CounterCollector::watch()
{
    const DurationNs limitNs = m_context.settings.replayTimeoutNs;
    const std::scoped_lock lock(m_planMutex);
    if (m_pausedNs - m_reportedNs >= betweenProgressNs) {
        m_reportedNs = m_pausedNs;
        m_context.out.writeOne(ProgressRecord{"counters have held the program for " +
                                              std::to_string(m_pausedNs / second) + " s so far: " + m_latestPause});
    }
    if (m_watchedSinceNs == 0 || steadyClockNs() - m_watchedSinceNs < limitNs)
        return;
    m_watchedSinceNs = 0;
    m_context.out.notice("replay-stuck",
                         "The measured launch of " + labelOf(m_watchedSymbol) + " has not returned after " +
                             std::to_string(limitNs / second) +
                             " s. If it waits for another kernel, the host or another process, it never will: stop the "
                             "program, and leave it out with --exclude-kernels.",
                         Severity::Error);
}

} // namespace wg
