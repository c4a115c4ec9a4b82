#pragma once

#include "core/capture/cupti/cupti_api.h"

#include <functional>
#include <memory>
#include <vector>

namespace wg {

/// What one of CUPTI's stall counters means.
struct StallCounter {
    std::string reason;     ///< Such as "long_scoreboard"; empty for a counter that is not a reason.
    bool notIssued = false; ///< Counts the subset of the reason's samples in which nothing was issued.
};

/// Continuous PC sampling of one context, from start() to finish(). One thread at a time.
class PcSamplingSession {
public:
    using Consumer = std::function<void(const CUpti_PCSamplingData&)>;

    struct Options {
        std::uint32_t periodLog2 = 0; ///< 0 leaves it to CUPTI.
        bool switched = false;        ///< It samples only after setRunning(true).
        bool wasOurs = false;         ///< This process had the counters just now, which saves a slow check.
    };

    static Result<std::unique_ptr<PcSamplingSession>> start(const Cupti& cupti, CUcontext context,
                                                            const Options& options);
    PcSamplingSession(const PcSamplingSession&) = delete;
    PcSamplingSession& operator=(const PcSamplingSession&) = delete;
    ~PcSamplingSession();

    /// Hands over what CUPTI has decoded so far. After a failure only a new session recovers.
    Status drain(const Consumer& consume);

    /// For a switched session, on a thread of the program while no other launches. Stopping waits for the GPU, and
    /// until CUPTI has decoded every sample.
    Status setRunning(bool running);
    bool isRunning() const { return m_running; }

    /// Stops sampling, and hands over the rest.
    Status finish(const Consumer& consume);

    std::uint32_t periodLog2() const { return m_periodLog2; }

    /// About how many samples can wait to be decoded.
    std::uint64_t capacity() const;
    const StallCounter& counter(std::uint32_t index) const;

private:
    struct Buffer {
        void allocate(std::size_t pcCount, std::size_t counterCount);

        CUpti_PCSamplingData data{};
        std::vector<CUpti_PCSamplingPCData> pcs;
        std::vector<CUpti_PCSamplingStallReason> stalls;
    };

    PcSamplingSession(const Cupti& cupti, CUcontext context) : m_cupti(cupti), m_context(context) {}
    Result<std::vector<std::uint32_t>> readCounters();
    Status configure(const Options& options);
    void disable();

    const Cupti& m_cupti;
    CUcontext m_context;
    bool m_enabled = false;
    bool m_running = false;
    std::size_t m_hardwareBytes = std::size_t{512} << 20; ///< CUPTI's default.
    std::uint32_t m_periodLog2 = 0;
    std::vector<StallCounter> m_counters; ///< By CUPTI's index.
    Buffer m_configured;                  ///< CUPTI's own; it gets the last samples when sampling stops.
    Buffer m_drained;
};

} // namespace wg
