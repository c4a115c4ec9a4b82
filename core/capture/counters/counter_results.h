#pragma once

#include "core/capture/counters/counter_backend.h"
#include "core/capture/counters/counter_plan.h"
#include "core/capture/counters/instruction_counter.h"
#include "core/capture/trace/activity_trace.h"

namespace wg {

/// Writes why a kernel is not measured.
inline void passOver(SourceWriter& out, std::string_view symbol, std::string reason)
{
    out.writeOne(UnmeasuredRecord{out.string(symbol), std::move(reason)});
}

/// A GPU's counters, and the ids under which their metrics are written.
struct CounterSource {
    std::unique_ptr<CounterBackend> backend; ///< Null once counters have failed here.
    std::vector<std::uint32_t> metricIds;
};

/// Joins counter values with the trace's records of their launches, and writes both. One thread at a time.
class CounterResults {
public:
    CounterResults(CollectContext& context, ActivityTrace& trace) : m_context(context), m_trace(trace) {}

    /// Both with the launch's context idle. `values` is empty if the replay gave none.
    void addReplay(const CounterSource& source, std::uint64_t launch, TimeNs sinceNs, std::vector<double> values);
    void addInstructions(std::uint32_t correlation, instruction_counter::Counts counts);

    void addToRound(const CounterPlan::Decision& decision, std::uint32_t correlation, bool isPatched);

    /// Writes its launches, and no values.
    void dropRound();

    /// Call it once the backend has ended the round. Returns whether any launch has values.
    Result<bool> writeRound(const CounterSource& source);

    /// Writes the launches that the trace has delivered by now.
    void writeLaunches();

private:
    struct Awaited {
        std::size_t member = 0;
        bool isPatched = false;
    };

    void flush(bool byForce);
    void writeMeasurement(const CounterSource& source, MeasurementRecord measurement);
    std::vector<KernelRecord> takeLaunches();

    CollectContext& m_context;
    ActivityTrace& m_trace;
    std::vector<MeasurementRecord> m_members;         ///< Of the round.
    std::map<std::uint32_t, Awaited> m_awaited;       ///< By correlation id.
    std::map<std::uint32_t, DurationNs> m_replayedNs; ///< By shape.
};

} // namespace wg
