#include "core/capture/counters/nvperf_metrics.h"
#include "core/capture/counters/replay_backend.h"

namespace wg {
namespace {

class SessionBackend final : public ReplayBackend {
public:
    SessionBackend(const Cupti& cupti, std::unique_ptr<NvperfMetrics> host, MetricRequest request,
                   NvperfMetrics::Config config)
        : m_cupti(cupti), m_host(std::move(host)), m_request(std::move(request)), m_config(std::move(config))
    {}

    const MetricRequest& request() const override { return m_request; }
    std::uint32_t passes() const override { return m_config.passes; }
    Status begin(CUcontext context) override;
    Result<std::vector<double>> end() override;

private:
    Status clearCounterData();
    Status enable();
    Status endSession();

    const Cupti& m_cupti;
    std::unique_ptr<NvperfMetrics> m_host;
    MetricRequest m_request;
    NvperfMetrics::Config m_config;
    CUcontext m_context = nullptr;
    Bytes m_counterData;
    Bytes m_scratch;
};

Status SessionBackend::clearCounterData()
{
    constexpr const char* action = "clearing the counter data";
    const CUpti_Profiler_CounterDataImageOptions options{.structSize =
                                                             structSize<CUpti_Profiler_CounterDataImageOptions>,
                                                         .pCounterDataPrefix = m_config.counterDataPrefix.data(),
                                                         .counterDataPrefixSize = m_config.counterDataPrefix.size(),
                                                         .maxNumRanges = 1,
                                                         .maxNumRangeTreeNodes = 1,
                                                         .maxRangeNameLength = 64};
    CUpti_Profiler_CounterDataImage_CalculateSize_Params size{
        structSize<CUpti_Profiler_CounterDataImage_CalculateSize_Params>, nullptr, options.structSize, &options};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerCounterDataImageCalculateSize(&size), action));
    m_counterData.resize(size.counterDataImageSize);
    CUpti_Profiler_CounterDataImage_Initialize_Params clear{
        structSize<CUpti_Profiler_CounterDataImage_Initialize_Params>,
        nullptr,
        options.structSize,
        &options,
        m_counterData.size(),
        m_counterData.data()};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerCounterDataImageInitialize(&clear), action));
    CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params scratchSize{
        structSize<CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params>, nullptr, m_counterData.size(),
        m_counterData.data()};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerCounterDataImageCalculateScratchBufferSize(&scratchSize), action));
    m_scratch.resize(scratchSize.counterDataScratchBufferSize);
    CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params scratch{
        structSize<CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params>,
        nullptr,
        m_counterData.size(),
        m_counterData.data(),
        m_scratch.size(),
        m_scratch.data()};
    return m_cupti.check(m_cupti.cuptiProfilerCounterDataImageInitializeScratchBuffer(&scratch), action);
}

Status SessionBackend::begin(CUcontext context)
{
    WG_TRY(clearCounterData());
    m_context = context;
    CUpti_Profiler_BeginSession_Params session{.structSize = structSize<CUpti_Profiler_BeginSession_Params>,
                                               .ctx = context,
                                               .counterDataImageSize = m_counterData.size(),
                                               .pCounterDataImage = m_counterData.data(),
                                               .counterDataScratchBufferSize = m_scratch.size(),
                                               .pCounterDataScratchBuffer = m_scratch.data(),
                                               .range = CUPTI_AutoRange,
                                               .replayMode = CUPTI_KernelReplay,
                                               .maxRangesPerPass = 1,
                                               .maxLaunchesPerPass = 1};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerBeginSession(&session), "starting the profiler"));
    Status enabled = enable();
    if (!enabled) [[maybe_unused]]
        const Status secondary = endSession();
    return enabled;
}

Status SessionBackend::enable()
{
    CUpti_Profiler_SetConfig_Params config{.structSize = structSize<CUpti_Profiler_SetConfig_Params>,
                                           .ctx = m_context,
                                           .pConfig = m_config.image.data(),
                                           .configSize = m_config.image.size(),
                                           .minNestingLevel = 1,
                                           .numNestingLevels = 1,
                                           .targetNestingLevel = 1};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerSetConfig(&config), "setting up the profiler"));
    CUpti_Profiler_EnableProfiling_Params params{structSize<CUpti_Profiler_EnableProfiling_Params>, nullptr, m_context};
    return m_cupti.check(m_cupti.cuptiProfilerEnableProfiling(&params), "starting a replay");
}

Status SessionBackend::endSession()
{
    CUpti_Profiler_UnsetConfig_Params unset{structSize<CUpti_Profiler_UnsetConfig_Params>, nullptr, m_context};
    m_cupti.cuptiProfilerUnsetConfig(&unset);
    CUpti_Profiler_EndSession_Params params{structSize<CUpti_Profiler_EndSession_Params>, nullptr, m_context};
    return m_cupti.check(m_cupti.cuptiProfilerEndSession(&params), "ending the profiler");
}

Result<std::vector<double>> SessionBackend::end()
{
    CUpti_Profiler_DisableProfiling_Params disable{structSize<CUpti_Profiler_DisableProfiling_Params>, nullptr,
                                                   m_context};
    const Status disabled = m_cupti.check(m_cupti.cuptiProfilerDisableProfiling(&disable), "ending a replay");
    WG_TRY(endSession());
    WG_TRY(disabled);
    return m_host->evaluate(m_counterData);
}

} // namespace

Result<std::unique_ptr<ReplayBackend>> makeSessionBackend(const Cupti& cupti, const std::string& chip,
                                                          const std::vector<std::string>& wanted)
{
    if (!cupti.cuptiProfilerBeginSession)
        return Error{"CUPTI " + cuptiRelease(cupti.version) + " has no Profiler API"};
    auto opened = NvperfMetrics::open(cupti, chip);
    WG_TRY(opened);
    NvperfMetrics& host = **opened;
    MetricRequest request = resolveMetrics(wanted, [&](const std::string& name) { return host.describe(name); });
    auto config = host.configure(request.names());
    WG_TRY(config);
    return std::unique_ptr<ReplayBackend>(
        std::make_unique<SessionBackend>(cupti, std::move(*opened), std::move(request), std::move(*config)));
}

} // namespace wg
