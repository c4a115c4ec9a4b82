#pragma once

#include "core/capture/counters/replay_backend.h"
#include "core/capture/counters/replay_plan.h"
#include "core/capture/counters/replay_safety.h"
#include "core/capture/cupti/launch_calls.h"
#include "core/capture/cupti/work_gate.h"
#include "core/capture/sampling/pc_sampler.h"
#include "core/capture/trace/activity_trace.h"

#include <optional>

namespace wg {

/// The `counters` collector: holds the program at a chosen launch, has CUPTI replay it, and lets the trace and the PC
/// samples go on before and after.
///
/// Passing the hardware between the profiler and the PC sampler costs about as much as a replay, and replays come in
/// runs. So the profiler keeps it until a launch comes that is worth sampling.
class CounterReplay {
public:
    /// `sampler` may be null.
    CounterReplay(CollectContext& context, ActivityTrace& trace, PcSampler* sampler);

    ReplaySafety& safety() { return m_safety; }

    /// Held by whoever flushes the trace from a timer. It is not to be had during a replay.
    std::unique_lock<std::timed_mutex> tryLockBetweenReplays() { return {m_replayMutex, std::try_to_lock}; }

    /// Reports a replay that has not returned in time. Call it from a timer.
    void watch();

    /// Begins no more replays, and waits this long for one that another thread is in.
    void stop(DurationNs patienceNs);

    /// Frees the hardware, if the last replay still has it. It gives way to a replay in progress.
    void release();

private:
    struct Gpu {
        std::unique_ptr<ReplayBackend> backend; ///< Null once counters have failed here.
        std::vector<std::uint32_t> metricIds;
        bool hasMeasured = false;
        int emptyReplays = 0;
    };

    struct Replay {
        std::string symbol;
        std::uint32_t correlation = 0;
        std::uint64_t launch = 0;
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
    ReplayPlan::Decision decide(const LaunchCall& launch);
    bool begin(const LaunchCall& launch, std::uint64_t number);
    void finish(const Replay& replay, const LaunchCall& launch);
    void writeResults(const Replay& replay, const std::vector<double>& values);
    void dropUnpatched(const MetricRequest& request, std::vector<double>& values);
    void endPause(const Replay& replay);
    void releaseAlone();
    void handBack();
    void setWatched(const std::string& symbol);
    void writePause(TimeNs sinceNs, const std::string& name);
    bool isWanted() const { return m_context.capturing && !m_stopped; }
    void passGate(const CUpti_CallbackData& call, bool launches, bool endsReplays);
    Gpu& gpuOf(std::uint32_t device);
    void giveUp(Gpu& gpu, const Error& error);
    void passOver(std::string_view symbol, std::string reason);

    CollectContext& m_context;
    ActivityTrace& m_trace;
    PcSampler* m_sampler;
    ReplaySafety m_safety;
    WorkGate m_gate;
    std::atomic<bool> m_samplingRestarts = false;
    std::atomic<bool> m_failed = false;
    std::atomic<bool> m_stopped = false;
    std::atomic<bool> m_holding = false; ///< Whether m_holder is set, for those who have no lock.

    std::mutex m_planMutex; ///< Guards the plan, and what watch() reads.
    ReplayPlan m_plan;
    std::string m_watchedSymbol;
    TimeNs m_watchedSinceNs = 0;

    std::timed_mutex m_replayMutex; ///< Held from a replay's entry callback to its exit; guards what follows.
    std::map<std::uint32_t, Gpu> m_gpus;
    std::optional<Replay> m_replay;
    Holder m_holder;
    std::optional<Error> m_emptyReplay; ///< Why the last replay gave nothing, if none has given anything.
};

} // namespace wg
