#pragma once

#include "core/load/json/json_parser.h"
#include "core/load/trace/trace.h"

namespace wg {

/// On ROCm, PyTorch writes a copy's size and a kernel's launch shape into the call, and not into the work.
class CallArguments {
public:
    explicit CallArguments(Trace& trace) : m_trace(trace) {}

    void note(const JsonEvent& call);

    /// Fills in what the work lacks. After the last event.
    void complete(TraceProcess& gpu);

    std::uint64_t memoryBytes() const { return m_calls.size() * sizeof(Call); }

private:
    struct Call {
        std::uint32_t correlation;
        std::uint32_t shape; ///< One without a name, or 0.
        std::uint64_t bytes;
    };

    Trace& m_trace;
    std::deque<Call> m_calls;
};

} // namespace wg
