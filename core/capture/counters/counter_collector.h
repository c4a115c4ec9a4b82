#pragma once

#include "core/capture/counters/counter_results.h"
#include "core/capture/counters/replay_safety.h"
#include "core/capture/cupti/launch_calls.h"
#include "core/capture/cupti/work_gate.h"
#include "core/capture/sampling/pc_sampler.h"

#include <optional>

namespace wg {

/// The `counters` collector: holds the program at each launch that CounterPlan chooses, so that it runs alone, and lets
/// the trace and the PC samples go on before and after.
///
/// Passing the hardware between the profiler and the PC sampler costs about as much as a replay. So the profiler keeps
/// it through a round of passes, and after a replay until a launch comes that is worth sampling.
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
    void stop(DurationNs patienceNs);

    /// Ends a round of passes and frees the hardware. It gives way to a launch that is being measured.
    void release();

private:
    using Action = CounterPlan::Action;

    struct Gpu : CounterSource {
        bool hasMeasured = false;
        int emptyResults = 0;
    };

    struct HeldLaunch {
        CounterPlan::Decision decision;
        std::string symbol;
        std::uint32_t correlation = 0;
        CUcontext context = nullptr;
        Gpu* gpu = nullptr;
        TimeNs pausedNs = 0;
    };

    struct Holder {
        CUcontext context = nullptr;
        Gpu* gpu = nullptr;
    };

    void entering(const LaunchCall& launch);
    void leaving(const LaunchCall& launch);
    CounterPlan::Decision decide(const LaunchCall& launch);
    bool hold(const LaunchCall& launch, CounterPlan::Decision decision);
    bool awaitIdle(const HeldLaunch& held);
    void takeHardware(const HeldLaunch& held);
    Status beginMeasuring(const HeldLaunch& held);
    void finishCheck(const HeldLaunch& held);
    void finishReplay(const HeldLaunch& held, bool launched);
    void finishInstructions(const HeldLaunch& held, bool launched);
    void finishPass(const HeldLaunch& held, bool launched);
    void endRound(bool isComplete);
    void noteEmpty(Gpu& gpu, const std::optional<Error>& error);
    void fail(const HeldLaunch& held, const Error& error);
    void endPause(const HeldLaunch& held);
    void releaseAlone();
    void handBack();
    void setWatched(const std::string& symbol);
    void writePause(TimeNs sinceNs, const std::string& name, Action action);
    bool isWanted() const { return m_context.capturing && !m_stopped; }
    void passGate(const CUpti_CallbackData& call, bool launches, bool freesHardware);
    Gpu& gpuOf(std::uint32_t device);
    void giveUp(Gpu& gpu, const Error& error);
    void passOver(std::string_view symbol, std::string reason);

    CollectContext& m_context;
    ActivityTrace& m_trace;
    PcSampler* m_sampler;
    ReplaySafety m_safety;
    WorkGate m_gate;
    CallbackSwitch m_waits{m_context.subscription};
    std::atomic<bool> m_samplingRestarts = false;
    std::atomic<bool> m_failed = false;
    std::atomic<bool> m_stopped = false;
    std::atomic<bool> m_holding = false;    ///< Whether m_holder is set, for those who have no lock.
    std::atomic<std::uint64_t> m_round = 0; ///< The plan's number of the round that CUPTI is in; 0 for none.

    std::mutex m_planMutex; ///< Guards the plan, and what watch() reads.
    CounterPlan m_plan;
    std::string m_watchedSymbol;
    TimeNs m_watchedSinceNs = 0;
    std::string m_latestPause;
    DurationNs m_pausedNs = 0;
    DurationNs m_reportedNs = 0; ///< Of that, when progress was last reported.

    std::timed_mutex m_launchMutex; ///< Held from a held launch's entry callback to its exit; guards what follows.
    std::map<std::uint32_t, Gpu> m_gpus;
    CounterResults m_results;
    std::optional<HeldLaunch> m_held;
    Holder m_holder;
    Action m_lastAction{};
    std::optional<Error> m_whyEmpty; ///< Why the last measurement gave nothing, if none has given anything.
};

} // namespace wg
