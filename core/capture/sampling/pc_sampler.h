#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/context/phase_log.h"
#include "core/capture/sampling/sample_tally.h"

#include <map>

namespace wg {

/// The `hotspots` collector: samples the first context on each chosen GPU (the hardware serves one at a time), and
/// writes what each drain gives as an interval.
class PcSampler {
public:
    /// `isIdle` says at once whether all GPU work is known to have ended.
    PcSampler(CollectContext& context, std::function<bool()> isIdle);

    /// Call it often, from a timer. It skips a turn if reading is costly.
    void drain();

    /// Stops sampling a context, which frees the hardware for a counter replay. Only resume() starts it again.
    void suspend(CUcontext context);

    /// `replayed` is false if the replay did not get the hardware.
    void resume(CUcontext context, bool replayed);

    /// The same for every context; all begin suspended. CUPTI refuses to start tracing kernels while one is sampled.
    void suspendAll();
    void resumeAll();

    /// Lets other processes have the GPUs' counters until sampling resumes. Call it while all are suspended.
    void releaseClaims();

    /// Samples are taken all the same, and dropped while this is off, as it is at first.
    void setKeeping(bool keeps);

    /// For `isolated`, which samples faster than CUPTI decodes: lets the decoding catch up if that is due, and then
    /// samples the context's next work or not. Call it in a launch, with the GPU idle and other threads kept out.
    void pace(CUcontext context, bool samples);
    bool isPacing(CUcontext context);

    /// Those that resumeAll() and suspendAll() wait for.
    std::vector<CUcontext> contexts();

    /// Whether any context is sampled, apart from this one.
    bool isSampling(CUcontext apartFrom = nullptr);

    /// The same for all contexts, without a lock.
    bool hasSession() const { return m_hasSession; }

    /// Whether a GPU has refused to be sampled and none is, so that switching would be of no use. It takes no lock.
    bool isRefused() const { return (m_refused || m_lacksClaim) && !m_hasSession; }

    /// Whether a GPU was claimed since the last resumeAll(), which it needs to be sampled.
    bool hasNewTargets() const { return m_hasNewTargets; }

    void stop();

    /// In place of stop(), which waits for the GPU: writes what is decoded, and leaves CUPTI sampling.
    void abandon();

    /// About two million samples a second from a full GPU: enough to rank the lines of a millisecond of kernel time,
    /// and few enough that decoding them takes a small part of one core.
    static std::uint32_t automaticPeriodLog2(const DeviceRecord& device);

private:
    struct Target {
        std::uint32_t device = 0;
        std::uint32_t periodLog2 = 0;
        double cyclesPerNs = 0; ///< Of all SMs together.
        SampleTally tally;
        bool awaitsWork = false; ///< Its GPU is not claimed yet.
        std::unique_ptr<PcSamplingSession> session;
        TimeNs catchUpAtNs = 0;
        bool failed = false; ///< Only a new session recovers.
        bool suspendedForReplay = false;
    };

    /// A callback may come with driver locks held while a drain waits for them, so it never waits without limit.
    std::unique_lock<std::timed_mutex> lockFromCallback();

    bool claim(std::uint32_t device);
    void claimWorkingGpus();
    void contextCreated(CUcontext context);
    void begin(CUcontext context, Target& target, bool wasOurs = false);
    void giveUp(Target& target, const Error& cause);
    void finish(Target& target);
    void fail(Target& target, const Error& cause);
    void restart(CUcontext context, Target& target);
    void restartAfterWait(CUcontext context);
    void drain(Target& target);
    void drainAll();
    void notePhase();
    PcSamplingSession::Consumer tallyOf(Target& target) const;

    CollectContext& m_context;
    const std::function<bool()> m_isIdle;
    std::atomic<bool> m_moduleUnloaded = false;
    std::atomic<bool> m_failed = false; ///< Whether any target has, for those who have no lock.
    std::atomic<bool> m_refused = false;
    std::atomic<bool> m_lacksClaim = false; ///< Another process has it. We ask again after a long pause.
    std::atomic<bool> m_hasSession = false;
    std::atomic<bool> m_hasNewTargets = false;
    CallbackSwitch m_waits{m_context.subscription};
    PhaseLog m_phases{m_context.out, "hotspots"};
    std::timed_mutex m_mutex;
    std::map<CUcontext, Target> m_targets;
    TimeNs m_nextDrainNs = 0;
    bool m_on = false;
    bool m_keeps = false;
    bool m_stopped = false;
};

} // namespace wg
