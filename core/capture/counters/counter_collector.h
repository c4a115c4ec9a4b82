#pragma once

#include "core/capture/counters/counter_hardware.h"
#include "core/capture/counters/replay_safety.h"
#include "core/capture/cupti/launch_calls.h"
#include "core/capture/cupti/work_gate.h"

#include <optional>

namespace wg {

/// The `counters` collector: holds the program at each launch that CounterPlan chooses, so that it runs alone, and lets
/// the trace and the PC samples go on before and after.
class CounterCollector {
public:
    /// `sampler` may be null.
    CounterCollector(CollectContext& context, ActivityTrace& trace, PcSampler* sampler);

    ReplaySafety& safety() { return m_safety; }

    /// Held by whoever flushes the trace from a timer. It is not to be had while the program is held at a launch.
    std::unique_lock<std::timed_mutex> tryLockBetweenLaunches() { return {m_launchMutex, std::try_to_lock}; }

    /// Call it from a timer. It reports progress, and a launch that has not returned in time.
    void watch();

    /// Call it after a flush of the trace, with the lock above.
    void followTrace();

    /// Holds no more launches, and waits this long for one that another thread is held at.
    void stop(DurationNs patienceNs, bool isExiting);

    /// Ends a round of passes and frees the hardware. It gives way to a launch that is being measured.
    void release();

    /// The same, before a context ends or we stop watching for that.
    void releaseContexts();

private:
    using Action = CounterPlan::Action;

    using HeldLaunch = CounterHardware::Launch;

    void entering(const LaunchCall& launch);
    void leaving(const LaunchCall& launch);
    CounterPlan::Decision decide(const LaunchCall& launch);
    bool hold(const LaunchCall& launch, CounterPlan::Decision decision);
    bool awaitIdle(const HeldLaunch& held);
    void finishCheck(const HeldLaunch& held, const LaunchCall& launch);
    void endPause(const HeldLaunch& held);
    std::vector<CUcontext> contexts();
    bool mayRelease();
    void releaseAlone();
    void setWatched(const std::string& symbol);
    void writePause(TimeNs sinceNs, const std::string& name, Action action);
    bool isWanted() const { return m_context.capturing && !m_stopped; }
    void passGate(const CUpti_CallbackData& call, bool launches, bool freesHardware);

    CollectContext& m_context;
    ActivityTrace& m_trace;
    ReplaySafety m_safety;
    WorkGate m_gate;
    CallbackSwitch m_waits{m_context.subscription};
    std::atomic<bool> m_stopped = false;
    std::atomic<bool> m_isGateBlocked = false; ///< The last attempt to close it timed out.

    std::mutex m_planMutex; ///< Guards the plan, and what watch() reads.
    CounterPlan m_plan;
    std::vector<CUcontext> m_contexts;
    std::string m_watchedSymbol;
    TimeNs m_watchedSinceNs = 0;
    std::string m_latestPause;
    DurationNs m_pausedNs = 0;
    DurationNs m_reportedNs = 0; ///< Of that, when progress was last reported.

    std::timed_mutex m_launchMutex; ///< Held from a held launch's entry callback to its exit; guards what follows.
    CounterHardware m_hardware;
    std::optional<HeldLaunch> m_held;
};

} // namespace wg
