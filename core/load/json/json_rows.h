#pragma once

#include "core/load/json/json_parser.h"
#include "core/load/trace/trace.h"

namespace wg {

/// The number that stands for a pid or a tid, which may be any text.
std::uint32_t rowNumber(std::string_view id);

/// Events whose meaning follows from the names of their process and thread: all of XLA's, and those of any writer that
/// we do not know. The names can come last in the file, so the events wait here.
class JsonRows {
public:
    explicit JsonRows(Trace& trace) : m_trace(trace) {}

    void nameProcess(std::string_view pid, std::string_view name);
    void nameThread(std::string_view pid, std::string_view tid, std::string_view name);

    /// The numbers of an event's process and thread. An id that is not a number serves as a name.
    using RowId = std::pair<std::uint32_t, std::uint32_t>;
    RowId rowOf(const JsonEvent& event);

    TraceProcess& process(std::uint32_t pid);

    void add(const JsonEvent& event, TimeNs startNs, DurationNs durationNs);

    /// Hands host events to their processes and GPU work to `gpu`, and names processes and threads. Returns whether
    /// the rows were XLA's.
    bool finish(TraceProcess& gpu);

    std::uint64_t memoryBytes() const { return m_count * sizeof(Waiting) + m_nameBytes; }

private:
    enum class Details : std::uint8_t { None, Kernel, Copy, Memset };

    struct Waiting {
        TimeNs startNs;
        DurationNs durationNs;
        std::uint32_t name;
        std::uint32_t correlation;
        std::uint32_t details; ///< A name, or 0.
        Details detailsOf;
        std::uint32_t label = 0; ///< A name: for XLA's GPU work, the operator that it belongs to.
    };

    void addGpuWork(const Waiting& event, std::uint32_t device, std::uint32_t stream, TraceProcess& gpu);
    std::uint32_t stackOf(std::uint32_t label);
    void addHostEvent(const Waiting& event, std::uint32_t thread, TraceProcess& process);

    Trace& m_trace;
    std::unordered_map<std::uint32_t, std::uint32_t> m_stacks; ///< By label.
    std::map<std::uint32_t, std::string> m_processNames;
    std::map<RowId, std::string> m_threadNames;
    std::map<RowId, std::deque<Waiting>> m_rows;
    std::uint64_t m_count = 0;
    std::uint64_t m_nameBytes = 0;
};

} // namespace wg
