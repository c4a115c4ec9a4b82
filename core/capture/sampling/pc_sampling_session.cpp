#include "core/capture/sampling/pc_sampling_session.h"

#include <array>

namespace wg {
namespace {

StallCounter parseCounter(std::string_view name)
{
    constexpr std::string_view prefix = "smsp__pcsamp_warps_issue_stalled_";
    constexpr std::string_view suffix = "_not_issued";
    if (!name.starts_with(prefix))
        return {};
    name.remove_prefix(prefix.size());
    const bool notIssued = name.ends_with(suffix);
    return {std::string(name.substr(0, name.size() - (notIssued ? suffix.size() : 0))), notIssued};
}

Status overflow()
{
    return Error{"the GPU's sample buffer overflowed"};
}

/// Fails if a tool in another process has the counters. Sampling would start all the same, and the first launch would
/// then end the trace or crash.
Status checkFree(const Cupti& cupti, CUcontext context)
{
    CUpti_Profiler_Initialize_Params initialize{structSize<CUpti_Profiler_Initialize_Params>};
    CUpti_Profiler_GetCounterAvailability_Params query{structSize<CUpti_Profiler_GetCounterAvailability_Params>,
                                                       nullptr, context};
    if (!cupti.cuptiProfilerGetCounterAvailability || cupti.cuptiProfilerInitialize(&initialize) != CUPTI_SUCCESS ||
        cupti.cuptiProfilerGetCounterAvailability(&query) != CUPTI_SUCCESS)
        return {};
    std::vector<std::uint8_t> image(query.counterAvailabilityImageSize);
    query.pCounterAvailabilityImage = image.data();
    const CUptiResult result = cupti.cuptiProfilerGetCounterAvailability(&query);
    return result == CUPTI_ERROR_HARDWARE_BUSY ? cupti.check(result, "starting PC sampling") : Status();
}

} // namespace

void PcSamplingSession::Buffer::allocate(std::size_t pcCount, std::size_t counterCount)
{
    pcs.resize(pcCount);
    stalls.resize(pcCount * counterCount);
    for (std::size_t i = 0; i < pcCount; ++i) {
        pcs[i].size = sizeof(CUpti_PCSamplingPCData);
        pcs[i].stallReason = &stalls[i * counterCount];
    }
    data = {.size = sizeof data, .collectNumPcs = pcCount, .pPcData = pcs.data()};
}

Result<std::unique_ptr<PcSamplingSession>> PcSamplingSession::start(const Cupti& cupti, CUcontext context,
                                                                    const Options& options)
{
    if (!options.wasOurs)
        WG_TRY(checkFree(cupti, context));
    std::unique_ptr<PcSamplingSession> session(new PcSamplingSession(cupti, context));
    CUpti_PCSamplingEnableParams enable{.size = structSize<CUpti_PCSamplingEnableParams>, .ctx = context};
    WG_TRY(cupti.check(cupti.cuptiPCSamplingEnable(&enable), "starting PC sampling"));
    session->m_enabled = true;
    WG_TRY(session->configure(options));
    return session;
}

PcSamplingSession::~PcSamplingSession()
{
    disable();
}

Result<std::vector<std::uint32_t>> PcSamplingSession::readCounters()
{
    std::size_t count = 0;
    CUpti_PCSamplingGetNumStallReasonsParams number{
        .size = structSize<CUpti_PCSamplingGetNumStallReasonsParams>, .ctx = m_context, .numStallReasons = &count};
    WG_TRY(m_cupti.check(m_cupti.cuptiPCSamplingGetNumStallReasons(&number), "listing stall reasons"));
    if (count == 0)
        return Error{"CUPTI " + cuptiRelease(m_cupti.version) +
                     " knows no stall reasons for this GPU. Use a newer one"};

    std::vector<std::uint32_t> indices(count);
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> names(count);
    std::vector<char*> pointers(count);
    for (std::size_t i = 0; i < count; ++i)
        pointers[i] = names[i].data();
    CUpti_PCSamplingGetStallReasonsParams list{.size = structSize<CUpti_PCSamplingGetStallReasonsParams>,
                                               .ctx = m_context,
                                               .numStallReasons = count,
                                               .stallReasonIndex = indices.data(),
                                               .stallReasons = pointers.data()};
    WG_TRY(m_cupti.check(m_cupti.cuptiPCSamplingGetStallReasons(&list), "listing stall reasons"));
    for (std::size_t i = 0; i < count; ++i) {
        if (m_counters.size() <= indices[i])
            m_counters.resize(indices[i] + 1);
        m_counters[indices[i]] = parseCounter(names[i].data());
    }
    return indices;
}

Status PcSamplingSession::configure(const Options& options)
{
    const std::uint32_t periodLog2 = options.periodLog2;
    auto indices = readCounters();
    WG_TRY(indices);
    m_configured.allocate(16384, indices->size());
    m_drained.allocate(4096, indices->size());

    std::vector<CUpti_PCSamplingConfigurationInfo> attributes;
    const auto add = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
        attributes.push_back({.attributeType = type});
        return attributes.back().attributeData;
    };
    add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
        CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
    add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {indices->size(), indices->data()};
    add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {&m_configured.data};
    add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN)
        .workerThreadPeriodicSleepSpanData = {20};
    if (options.switched)
        add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL).enableStartStopControlData = {1};
    if (periodLog2 != 0) {
        // The default is slow to allocate, and is of use only where samples come faster than CUPTI decodes them.
        if (periodLog2 >= 14)
            m_hardwareBytes = std::size_t{64} << 20;
        add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {m_hardwareBytes};
        add(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {periodLog2};
    }
    CUpti_PCSamplingConfigurationInfoParams params{.size = structSize<CUpti_PCSamplingConfigurationInfoParams>,
                                                   .ctx = m_context,
                                                   .numAttributes = attributes.size(),
                                                   .pPCSamplingConfigurationInfo = attributes.data()};
    WG_TRY(m_cupti.check(m_cupti.cuptiPCSamplingSetConfigurationAttribute(&params), "setting up PC sampling"));

    CUpti_PCSamplingConfigurationInfo period{.attributeType =
                                                 CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD};
    params.numAttributes = 1;
    params.pPCSamplingConfigurationInfo = &period;
    const bool known = m_cupti.cuptiPCSamplingGetConfigurationAttribute(&params) == CUPTI_SUCCESS;
    m_periodLog2 = known ? period.attributeData.samplingPeriodData.samplingPeriod : periodLog2;
    return {};
}

Status PcSamplingSession::drain(const Consumer& consume)
{
    CUpti_PCSamplingGetDataParams params{
        .size = structSize<CUpti_PCSamplingGetDataParams>, .ctx = m_context, .pcSamplingData = &m_drained.data};
    CUpti_PCSamplingData& data = m_drained.data;
    do {
        data = {.size = sizeof data, .collectNumPcs = m_drained.pcs.size(), .pPcData = m_drained.pcs.data()};
        const CUptiResult result = m_cupti.cuptiPCSamplingGetData(&params);
        WG_TRY(result == CUPTI_ERROR_OUT_OF_MEMORY ? overflow() : m_cupti.check(result, "reading PC samples"));
        consume(data);
        if (data.hardwareBufferFull != 0)
            return overflow();
    } while (data.totalNumPcs > 0 && (data.remainingNumPcs > 0 || data.totalNumPcs == data.collectNumPcs));
    return {};
}

Status PcSamplingSession::setRunning(bool running)
{
    if (std::exchange(m_running, running) == running)
        return {};
    CUpti_PCSamplingStartParams start{.size = structSize<CUpti_PCSamplingStartParams>, .ctx = m_context};
    CUpti_PCSamplingStopParams stop{.size = structSize<CUpti_PCSamplingStopParams>, .ctx = m_context};
    const CUptiResult result = running ? m_cupti.cuptiPCSamplingStart(&start) : m_cupti.cuptiPCSamplingStop(&stop);
    if (!running && result == CUPTI_ERROR_OUT_OF_MEMORY)
        return overflow();
    return m_cupti.check(result, running ? "starting PC sampling" : "reading PC samples");
}

Status PcSamplingSession::finish(const Consumer& consume)
{
    const Status stopped = setRunning(false);
    const Status drained = drain(consume);
    disable();
    consume(m_configured.data);
    WG_TRY(stopped);
    WG_TRY(drained);
    return m_configured.data.hardwareBufferFull != 0 ? overflow() : Status();
}

std::uint64_t PcSamplingSession::capacity() const
{
    constexpr std::size_t bytesPerSample = 26; // Measured on an H100.
    return m_hardwareBytes / bytesPerSample;
}

const StallCounter& PcSamplingSession::counter(std::uint32_t index) const
{
    static const StallCounter unknown;
    return index < m_counters.size() ? m_counters[index] : unknown;
}

void PcSamplingSession::disable()
{
    CUpti_PCSamplingDisableParams params{.size = structSize<CUpti_PCSamplingDisableParams>, .ctx = m_context};
    if (std::exchange(m_enabled, false))
        m_cupti.cuptiPCSamplingDisable(&params);
}

} // namespace wg
