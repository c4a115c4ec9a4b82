#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/sampling/pc_sampling_session.h"

#include <map>

namespace wg {

/// Adds up one context's PC samples, and writes them interval by interval.
class SampleTally {
public:
    SampleTally(CollectContext& context, std::uint32_t device)
        : m_out(context.out), m_code(context.code), m_usage(context.usage), m_device(device)
    {}

    void beginInterval() { m_beginNs = wallClockNs(); }
    void add(const PcSamplingSession& session, const CUpti_PCSamplingData& data);

    /// Ends the interval and begins the next. The first is written even if empty, to show that sampling was on.
    void write(std::uint32_t periodLog2, DurationNs readNs = 0);

private:
    struct Counts {
        std::uint32_t samples = 0;
        std::uint32_t notIssued = 0;
    };

    struct Function {
        std::uint32_t id = 0;
        std::uint32_t name = 0;
        std::uint64_t samples = 0;
    };

    Function functionOf(const CUpti_PCSamplingPCData& pc);

    SourceWriter& m_out;
    const CodeIndex& m_code;
    KernelUsage& m_usage;
    bool m_hasWritten = false;
    std::uint32_t m_device;
    TimeNs m_beginNs = 0;
    std::uint64_t m_dropped = 0;
    std::map<std::array<std::uint32_t, 3>, Counts> m_counts;                      ///< By function, PC and reason.
    std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> m_functions; ///< By cubin and name.
};

} // namespace wg
