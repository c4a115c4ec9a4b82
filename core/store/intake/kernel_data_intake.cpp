#include "core/store/intake/kernel_data_intake.h"

namespace wg {

void KernelDataIntake::add(SourceIds& source, const FunctionRecord& record)
{
    source.functions.push_back(m_catalog.function(source.string(record.name), record.cubin));
}

void KernelDataIntake::add(SourceIds& source, const SampleIntervalRecord& record)
{
    const std::size_t count = record.functions.size();
    for (const auto* list : {&record.pcOffsets, &record.reasons, &record.samples, &record.notIssued}) {
        if (list->size() != count)
            throw MalformedRecord{"has lists of samples that differ in length"};
    }
    if (!m_events.keeps(m_catalog.between(record.beginNs, record.endNs)))
        return;
    m_bytes += sizeof(SampleInterval) + count * sizeof(PcSamples);
    SampleInterval interval{m_catalog.between(record.beginNs, record.endNs),
                            m_catalog.process(source),
                            m_catalog.device(source, record.device),
                            std::min(record.periodLog2, 31U),
                            record.dropped,
                            std::vector<PcSamples>(count)};
    interval.readNs = std::clamp<DurationNs>(record.readNs, 0, std::max<DurationNs>(interval.range.length(), 0));
    for (std::size_t i = 0; i < count; ++i) {
        interval.samples[i] = {SourceIds::lookUp(source.functions, record.functions[i]), record.pcOffsets[i],
                               m_catalog.reason(source.string(record.reasons[i])), record.samples[i],
                               std::min(record.notIssued[i], record.samples[i])};
    }
    m_run.sampleIntervals.append(std::move(interval));
}

void KernelDataIntake::add(SourceIds& source, const InstructionCountsRecord& record)
{
    const std::size_t count = record.pcOffsets.size();
    for (const auto* list : {&record.executed, &record.threadsExecuted, &record.sectors, &record.idealSectors,
                             &record.wavefronts, &record.idealWavefronts}) {
        if (list->size() != count)
            throw MalformedRecord{"has lists of instruction counts that differ in length"};
    }
    if (!m_kept.contains(m_catalog.time(record.timeNs)))
        return;
    m_bytes += 2 * count * sizeof(InstructionCounts);
    CountedFunction counted{m_catalog.kernel(source, record.shape, m_catalog.device(source, record.device)),
                            SourceIds::lookUp(source.functions, record.function)};
    for (std::size_t i = 0; i < count; ++i)
        counted.byOffset[record.pcOffsets[i]] = {record.executed[i],   record.threadsExecuted[i],
                                                 record.sectors[i],    record.idealSectors[i],
                                                 record.wavefronts[i], record.idealWavefronts[i]};
    m_run.countedFunctions.append(std::move(counted));
}

void KernelDataIntake::add(CubinRecord record)
{
    m_run.cubins.try_emplace(record.checksum, std::make_shared<const std::string>(std::move(record.image)));
}

void KernelDataIntake::add(SourceFileRecord record)
{
    const auto file = std::make_shared<const SourceFileRecord>(std::move(record));
    m_run.sourceFiles.try_emplace(file->path, file);
}

void KernelDataIntake::add(SourceIds& source, MeasurementRecord record)
{
    if (record.metrics.size() != record.values.size())
        throw MalformedRecord{"has more or fewer values than metrics"};
    if (!m_kept.contains(m_catalog.time(record.timeNs)))
        return;
    const DeviceId device = m_catalog.device(source, record.device);
    Measurement measurement{m_catalog.time(record.timeNs),
                            m_catalog.kernel(source, record.shape, device),
                            device,
                            record.launch,
                            record.passes,
                            {},
                            record.steps,
                            std::move(record.stepDurationsNs)};
    for (std::size_t i = 0; i < record.values.size(); ++i)
        measurement.values.push_back({SourceIds::lookUp(source.metrics, record.metrics[i]), record.values[i]});
    m_run.measurements.append(std::move(measurement));
}

void KernelDataIntake::add(SourceIds& source, UnmeasuredRecord record)
{
    m_run.unmeasured.append({source.string(record.name), std::move(record.reason)});
}

} // namespace wg
