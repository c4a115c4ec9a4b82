#pragma once

#include "core/collect/collect_context.h"
#include "core/collect/pc_sampling_session.h"

#include <map>

namespace wg {

/// The `hotspots` collector: samples the first context on each chosen GPU (the hardware serves one at a time), and
/// writes what each drain gives as an interval.
class PcSampler {
public:
    explicit PcSampler(CollectContext& context);

    void drain();

    /// Stops sampling a context, which frees the hardware for a counter replay. Only resume() starts it again.
    void suspend(CUcontext context);

    /// `replayed` is false if the replay did not get the hardware.
    void resume(CUcontext context, bool replayed);

    /// The same for every context; all begin suspended. CUPTI refuses to start tracing kernels while one is sampled.
    void suspendAll();
    void resumeAll();

    /// Samples are taken all the same, and dropped while this is off, as it is at first.
    void setKeeping(bool keeps);

    void stop();

    /// About two million samples a second from a full GPU: enough to rank the lines of a millisecond of kernel time,
    /// and few enough that decoding them takes a small part of one core.
    static std::uint32_t automaticPeriodLog2(const DeviceRecord& device);

private:
    struct Counts {
        std::uint32_t samples = 0;
        std::uint32_t notIssued = 0;
    };

    struct Target {
        std::uint32_t device = 0;
        std::uint32_t periodLog2 = 0;
        std::unique_ptr<PcSamplingSession> session;
        TimeNs intervalBeginNs = 0;
        std::uint64_t dropped = 0;
        bool lent = false;                                     ///< To a replay.
        std::map<std::array<std::uint32_t, 3>, Counts> counts; ///< By function, PC and reason.
    };

    /// A callback may come with driver locks held while a drain waits for them, so it never waits without limit.
    std::unique_lock<std::timed_mutex> lockFromCallback();

    void contextCreated(CUcontext context);
    void begin(CUcontext context, Target& target, bool wasOurs = false);
    void finish(Target& target);
    void reportLoss(const Error& cause);
    void drainAll();
    void count(Target& target, const CUpti_PCSamplingData& data);
    void writeInterval(Target& target);

    CollectContext& m_context;
    std::atomic<bool> m_moduleUnloaded = false;
    std::timed_mutex m_mutex;
    std::map<CUcontext, Target> m_targets;
    std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> m_functions; ///< By cubin and CUPTI's index.
    bool m_on = false;
    bool m_keeps = false;
    bool m_stopped = false;
};

} // namespace wg
