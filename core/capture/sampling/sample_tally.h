#pragma once

#include "core/capture/context/code_index.h"
#include "core/capture/sampling/pc_sampling_session.h"
#include "core/format/source_writer.h"

#include <map>

namespace wg {

/// Adds up one context's PC samples, and writes them interval by interval.
class SampleTally {
public:
    SampleTally(SourceWriter& out, const CodeIndex& code, std::uint32_t device)
        : m_out(out), m_code(code), m_device(device)
    {}

    void beginInterval() { m_beginNs = wallClockNs(); }
    void add(const PcSamplingSession& session, const CUpti_PCSamplingData& data);

    /// Ends the interval and begins the next. The first is written even if empty, to show that sampling was on.
    void write(std::uint32_t periodLog2);

private:
    struct Counts {
        std::uint32_t samples = 0;
        std::uint32_t notIssued = 0;
    };

    std::uint32_t functionOf(const CUpti_PCSamplingPCData& pc);

    SourceWriter& m_out;
    const CodeIndex& m_code;
    bool m_hasWritten = false;
    std::uint32_t m_device;
    TimeNs m_beginNs = 0;
    std::uint64_t m_dropped = 0;
    std::map<std::array<std::uint32_t, 3>, Counts> m_counts;                      ///< By function, PC and reason.
    std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> m_functions; ///< By cubin and name.
};

} // namespace wg
