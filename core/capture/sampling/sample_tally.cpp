#include "core/capture/sampling/sample_tally.h"

#include <algorithm>

namespace wg {

SampleTally::Function SampleTally::functionOf(const CUpti_PCSamplingPCData& pc)
{
    const char* symbol = pc.functionName ? pc.functionName : "(unnamed function)";
    const std::optional<std::uint64_t> cubin = m_code.cubinOfSamples(symbol, pc.cubinCrc);
    if (!cubin)
        m_out.notice("samples-ambiguous",
                     "Some PC samples belong to no kernel variant, because variants of one name and code size ran "
                     "together and CUPTI cannot tell them apart. Give them different names, or run one at a time.",
                     Severity::Info);
    const FunctionRecord record{m_out.string(symbol), cubin.value_or(pc.cubinCrc)};
    std::uint32_t& function = m_functions[{record.cubin, record.name}];
    if (function == 0)
        function = m_out.define(record);
    return {function, record.name};
}

void SampleTally::add(const PcSamplingSession& session, const CUpti_PCSamplingData& data)
{
    m_dropped += data.droppedSamples;
    std::map<std::uint32_t, std::uint32_t> reasonIds;
    std::map<std::pair<std::uint64_t, const char*>, Function> functions;
    for (const CUpti_PCSamplingPCData& pc : std::span(data.pPcData, std::min(data.totalNumPcs, data.collectNumPcs))) {
        Function& function = functions[{std::uint64_t{pc.cubinCrc}, static_cast<const char*>(pc.functionName)}];
        if (function.id == 0)
            function = functionOf(pc);
        for (const CUpti_PCSamplingStallReason& stall : std::span(pc.stallReason, pc.stallReasonCount)) {
            const std::uint32_t index = stall.pcSamplingStallReasonIndex;
            const StallCounter& counter = session.counter(index);
            if (counter.reason.empty() || stall.samples == 0)
                continue;
            std::uint32_t& reason = reasonIds[index];
            if (reason == 0)
                reason = m_out.string(counter.reason);
            Counts& counts = m_counts[{function.id, static_cast<std::uint32_t>(pc.pcOffset), reason}];
            (counter.notIssued ? counts.notIssued : counts.samples) += stall.samples;
            function.samples += counter.notIssued ? 0 : stall.samples;
        }
    }
    for (const auto& [key, function] : functions)
        m_usage.add(function.name, {.samples = function.samples});
}

void SampleTally::write(std::uint32_t periodLog2, DurationNs readNs)
{
    const TimeNs now = wallClockNs();
    SampleIntervalRecord interval{.beginNs = std::exchange(m_beginNs, now),
                                  .endNs = now,
                                  .device = m_device,
                                  .periodLog2 = periodLog2,
                                  .dropped = std::exchange(m_dropped, 0),
                                  .readNs = readNs};
    for (const auto& [key, counts] : std::exchange(m_counts, {})) {
        interval.functions.push_back(key[0]);
        interval.pcOffsets.push_back(key[1]);
        interval.reasons.push_back(key[2]);
        interval.samples.push_back(counts.samples);
        interval.notIssued.push_back(counts.notIssued);
    }
    if (!std::exchange(m_hasWritten, true) || !interval.samples.empty() || interval.dropped > 0)
        m_out.writeOne(interval);
}

} // namespace wg
