#pragma once

#include "core/load/trace/trace.h"

namespace wg {

/// Other profilers keep what a call waits for in records of their own. This gathers those for one process, and puts
/// them into the calls, as our own recordings have them.
class TraceWaits {
public:
    /// The call with this correlation id acts on this stream.
    void setStream(std::uint32_t call, std::uint32_t stream) { m_streams.emplace_back(call, stream); }

    /// The call waits for the event that the call `record` recorded.
    void setAwaited(std::uint32_t call, std::uint32_t record) { m_awaited.emplace_back(call, record); }

    /// For a trace that names only the event: a wait is for the latest record of it that came before.
    void addRecord(std::uint32_t call, std::uint32_t event) { m_records.emplace_back(event, call); }
    void addWait(std::uint32_t call, std::uint32_t event) { m_waits.emplace_back(event, call); }

    void complete(Trace& trace, TraceProcess& process);
    std::uint64_t memoryBytes() const
    {
        return (m_streams.size() + m_awaited.size() + m_records.size() + m_waits.size()) * sizeof(Pairs::value_type);
    }

private:
    using Pairs = std::deque<std::pair<std::uint32_t, std::uint32_t>>;

    Pairs m_streams; ///< By call, as the next is.
    Pairs m_awaited;
    Pairs m_records; ///< By event, as the next is.
    Pairs m_waits;
};

} // namespace wg
