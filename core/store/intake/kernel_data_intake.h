#pragma once

#include "core/store/intake/event_intake.h"

namespace wg {

/// Takes what was measured inside kernels into a run: their code, PC samples, counters and instruction counts.
class KernelDataIntake {
public:
    KernelDataIntake(Run& run, Catalog& catalog, EventIntake& events, const TimeRange& kept)
        : m_run(run), m_catalog(catalog), m_events(events), m_kept(kept)
    {}

    void add(SourceIds& source, const FunctionRecord& record);
    void add(SourceIds& source, const SampleIntervalRecord& record);
    void add(SourceIds& source, const InstructionCountsRecord& record);
    void add(CubinRecord record);
    void add(SourceFileRecord record);
    void add(SourceIds& source, MeasurementRecord record);
    void add(SourceIds& source, UnmeasuredRecord record);

    /// Of the samples and the instruction counts.
    std::uint64_t memoryBytes() const { return m_bytes; }

private:
    Run& m_run;
    Catalog& m_catalog;
    EventIntake& m_events;
    const TimeRange& m_kept;
    std::uint64_t m_bytes = 0;
};

} // namespace wg
