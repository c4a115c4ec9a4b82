#pragma once

#include "core/load/json/json_rows.h"
#include "core/load/trace/call_arguments.h"
#include "core/load/trace/trace_waits.h"

namespace wg {

/// Turns the entries of traceEvents into a Trace, by their category. Those without one that we know go to JsonRows.
class JsonEvents {
public:
    explicit JsonEvents(Trace& trace) : m_trace(trace), m_rows(trace), m_arguments(trace) {}

    void add(const JsonEvent& event);

    /// After the last event.
    void finish();

    /// Whether anything had the form of a trace event.
    bool sawEvents() const { return m_sawEvents; }
    std::uint64_t memoryBytes()
    {
        return m_trace.memoryBytes() + m_rows.memoryBytes() + m_arguments.memoryBytes() + m_waits.memoryBytes() +
               m_begun * sizeof(Begun);
    }

private:
    struct Begun {
        TimeNs startNs;
        std::uint32_t category; ///< A name.
        std::uint32_t name;
    };

    void addMetadata(const JsonEvent& event);
    void addInstant(const JsonEvent& event, TimeNs timeNs);
    void addMemory(const JsonEvent& event, TimeNs timeNs);
    void addEnd(const JsonEvent& event, TimeNs endNs);
    void addTimed(const JsonEvent& event, TimeNs startNs, DurationNs durationNs);
    void addRange(const JsonEvent& event, TimeNs startNs, DurationNs durationNs, RangeKind kind);

    void addWait(const JsonEvent& event);
    template <class Record>
    Record gpuWork(const JsonEvent& event, TimeNs startNs, DurationNs durationNs);
    TraceProcess& ownerOf(const JsonEvent& work);

    Trace& m_trace;
    JsonRows m_rows;
    CallArguments m_arguments;
    TraceWaits m_waits;
    std::map<JsonRows::RowId, std::vector<Begun>> m_open;
    std::uint64_t m_begun = 0;
    bool m_sawEvents = false;
    bool m_sawWaits = false;
    bool m_sawCategories = false;
    bool m_sawTimedOperators = false;
};

} // namespace wg
