#pragma once

#include "core/capture/counters/counter_results.h"
#include "core/capture/sampling/pc_sampler.h"

#include <optional>

namespace wg {

/// Measures one launch at a time, in the way that CounterPlan has chosen, and writes the results.
///
/// It takes the GPU's counters from the PC sampler. Passing them costs about as much as a replay, so it keeps them
/// until release(). One thread at a time, except where a function says otherwise.
class CounterHardware {
public:
    using Action = CounterPlan::Action;

    struct Launch {
        CounterPlan::Decision decision;
        std::string symbol;
        std::uint32_t correlation = 0;
        CUcontext context = nullptr;
        TimeNs pausedNs = 0;
    };

    /// `sampler` may be null.
    CounterHardware(CollectContext& context, ActivityTrace& trace, PcSampler* sampler)
        : m_context(context), m_trace(trace), m_sampler(sampler), m_results(context, trace)
    {}

    std::function<void(std::uint64_t round, bool isComplete)> onRoundEnded;
    std::function<void(Action)> onUnavailable;

    /// Around the launch call, with other threads kept out, and the GPU idle before it: the contexts of the
    /// launch and of holder() for a replay, and otherwise all. Call finish() only if
    /// begin() has returned true. It gives the launch's time for a replay, 0 for the others, and nothing on failure.
    bool begin(const Launch& launch);
    std::optional<DurationNs> finish(const Launch& launch, bool launched);

    /// Ends a round that has got this far, and gives the counters back to the sampler. It waits for the GPU.
    void release();

    /// Writes what there is. If the GPU is busy at an exit, which must not wait, it leaves CUPTI as it is.
    void stop(DurationNs patienceNs, bool isExiting);

    void writeLaunches() { m_results.writeLaunches(); }
    std::uint32_t passes() const { return m_passes; }

    // Any thread.
    CUcontext holder() const { return m_holder; }
    bool isHeld() const { return m_holder != nullptr; }
    bool isInRound() const { return m_round != 0; }
    bool hasFailed() const { return m_failed; }
    bool takeSamplingRestart() { return m_samplingRestarts.exchange(false); }

private:
    struct Gpu : CounterSource {
        bool hasMeasured = false;
        int emptyResults = 0;
    };

    Gpu& gpuOf(std::uint32_t device);
    void take(const Launch& launch, Gpu& gpu);
    Status beginMeasuring(const Launch& launch);
    std::optional<DurationNs> finishReplay(const Launch& launch, bool launched);
    bool finishInstructions(const Launch& launch, bool ran);
    bool finishPass(const Launch& launch, bool ran);
    void endRound(bool isComplete);
    void writeRound();
    void noteResult(bool hasValues, const std::optional<Error>& error);
    void fail(Action action, const Error& error);
    void giveUp(Gpu& gpu, const Error& error);

    CollectContext& m_context;
    ActivityTrace& m_trace;
    PcSampler* m_sampler;
    CounterResults m_results;
    std::map<std::uint32_t, Gpu> m_gpus;
    Gpu* m_gpu = nullptr; ///< That of the latest launch.
    std::atomic<CUcontext> m_holder = nullptr;
    std::atomic<std::uint64_t> m_round = 0; ///< The plan's number of the round that CUPTI is in; 0 for none.
    std::atomic<bool> m_failed = false;
    std::atomic<bool> m_samplingRestarts = false;
    std::uint32_t m_passes = 0;
    std::vector<CUcontext> m_suspended; ///< Where PC sampling is off for us.
    Action m_lastAction{};
    std::optional<Error> m_whyEmpty; ///< Why the last measurement gave nothing, if none has given anything.
};

} // namespace wg
