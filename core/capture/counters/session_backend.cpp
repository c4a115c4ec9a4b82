#include "core/capture/counters/counter_backend.h"
#include "core/capture/counters/nvperf_metrics.h"

namespace wg {
namespace {

class SessionBackend final : public CounterBackend, private PassCounter {
public:
    SessionBackend(const Cupti& cupti, std::unique_ptr<NvperfMetrics> host, MetricRequest request,
                   NvperfMetrics::Config config)
        : m_cupti(cupti), m_host(std::move(host)), m_request(std::move(request)), m_config(std::move(config))
    {}

    const MetricRequest& request() const override { return m_request; }
    std::uint32_t passes() const override { return m_config.passes; }
    Status beginReplay(CUcontext context) override;
    Result<std::vector<double>> endReplay() override;
    PassCounter* passCounter() override { return this; }
    void release() override { std::ignore = endSession(); }

private:
    Status beginRound(CUcontext context, std::size_t launches) override
    {
        return beginSession(context, CUPTI_UserReplay, launches);
    }
    Status beginLaunch() override;
    Status endLaunch() override;
    std::uint32_t unpatchedPasses() const override { return m_config.unpatchedPasses; }
    Result<std::vector<double>> valuesOf(std::size_t launch) const override
    {
        return m_host->evaluate(m_counterData, launch);
    }

    Status clearCounterData();
    Status beginSession(CUcontext context, CUpti_ProfilerReplayMode mode, std::size_t launches);
    Status setCounting(bool on);
    Status endPass();
    Status endSession();

    const Cupti& m_cupti;
    std::unique_ptr<NvperfMetrics> m_host;
    MetricRequest m_request;
    NvperfMetrics::Config m_config;
    CUcontext m_context = nullptr; ///< Null outside a session.
    std::size_t m_launches = 0;
    std::size_t m_launchesInPass = 0;
    Bytes m_counterData;
    Bytes m_scratch;
};

Status SessionBackend::clearCounterData()
{
    constexpr const char* action = "clearing the counter data";
    const auto ranges = static_cast<std::uint32_t>(m_launches);
    const CUpti_Profiler_CounterDataImageOptions options{.structSize =
                                                             structSize<CUpti_Profiler_CounterDataImageOptions>,
                                                         .pCounterDataPrefix = m_config.counterDataPrefix.data(),
                                                         .counterDataPrefixSize = m_config.counterDataPrefix.size(),
                                                         .maxNumRanges = ranges,
                                                         .maxNumRangeTreeNodes = ranges,
                                                         .maxRangeNameLength = 64};
    CUpti_Profiler_CounterDataImage_CalculateSize_Params size{
        structSize<CUpti_Profiler_CounterDataImage_CalculateSize_Params>, nullptr, options.structSize, &options};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerCounterDataImageCalculateSize(&size), action));
    m_counterData = Bytes(size.counterDataImageSize); // Some 2 MB a launch, which a later replay should not keep.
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

Status SessionBackend::beginSession(CUcontext context, CUpti_ProfilerReplayMode mode, std::size_t launches)
{
    m_launches = launches;
    WG_TRY(clearCounterData());
    CUpti_Profiler_BeginSession_Params session{.structSize = structSize<CUpti_Profiler_BeginSession_Params>,
                                               .ctx = context,
                                               .counterDataImageSize = m_counterData.size(),
                                               .pCounterDataImage = m_counterData.data(),
                                               .counterDataScratchBufferSize = m_scratch.size(),
                                               .pCounterDataScratchBuffer = m_scratch.data(),
                                               .range = CUPTI_AutoRange,
                                               .replayMode = mode,
                                               .maxRangesPerPass = launches,
                                               .maxLaunchesPerPass = launches};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerBeginSession(&session), "starting the profiler"));
    m_context = context;
    CUpti_Profiler_SetConfig_Params config{.structSize = structSize<CUpti_Profiler_SetConfig_Params>,
                                           .ctx = m_context,
                                           .pConfig = m_config.image.data(),
                                           .configSize = m_config.image.size(),
                                           .minNestingLevel = 1,
                                           .numNestingLevels = 1,
                                           .targetNestingLevel = 1};
    return m_cupti.check(m_cupti.cuptiProfilerSetConfig(&config), "setting up the profiler");
}

Status SessionBackend::setCounting(bool on)
{
    CUpti_Profiler_EnableProfiling_Params enable{structSize<CUpti_Profiler_EnableProfiling_Params>, nullptr, m_context};
    CUpti_Profiler_DisableProfiling_Params disable{structSize<CUpti_Profiler_DisableProfiling_Params>, nullptr,
                                                   m_context};
    return on ? m_cupti.check(m_cupti.cuptiProfilerEnableProfiling(&enable), "starting the counters")
              : m_cupti.check(m_cupti.cuptiProfilerDisableProfiling(&disable), "stopping the counters");
}

Status SessionBackend::endSession()
{
    if (!m_context)
        return {};
    if (m_launchesInPass > 0)
        std::ignore = endPass();
    CUpti_Profiler_UnsetConfig_Params unset{structSize<CUpti_Profiler_UnsetConfig_Params>, nullptr, m_context};
    m_cupti.cuptiProfilerUnsetConfig(&unset);
    CUpti_Profiler_EndSession_Params params{structSize<CUpti_Profiler_EndSession_Params>, nullptr,
                                            std::exchange(m_context, nullptr)};
    return m_cupti.check(m_cupti.cuptiProfilerEndSession(&params), "ending the profiler");
}

Status SessionBackend::beginReplay(CUcontext context)
{
    WG_TRY(beginSession(context, CUPTI_KernelReplay, 1));
    return setCounting(true);
}

Result<std::vector<double>> SessionBackend::endReplay()
{
    const Status disabled = setCounting(false);
    WG_TRY(endSession());
    WG_TRY(disabled);
    return valuesOf(0);
}

Status SessionBackend::beginLaunch()
{
    if (m_launchesInPass++ == 0) {
        CUpti_Profiler_BeginPass_Params params{structSize<CUpti_Profiler_BeginPass_Params>, nullptr, m_context};
        WG_TRY(m_cupti.check(m_cupti.cuptiProfilerBeginPass(&params), "starting a counter pass"));
    }
    return setCounting(true);
}

Status SessionBackend::endLaunch()
{
    WG_TRY(setCounting(false));
    return m_launchesInPass == m_launches ? endPass() : Status();
}

Status SessionBackend::endPass()
{
    m_launchesInPass = 0;
    CUpti_Profiler_EndPass_Params end{structSize<CUpti_Profiler_EndPass_Params>, nullptr, m_context};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerEndPass(&end), "ending a counter pass"));
    CUpti_Profiler_FlushCounterData_Params flush{structSize<CUpti_Profiler_FlushCounterData_Params>, nullptr,
                                                 m_context};
    WG_TRY(m_cupti.check(m_cupti.cuptiProfilerFlushCounterData(&flush), "reading a counter pass"));
    if (flush.numRangesDropped > 0)
        return Error{"CUPTI measured more launches in a pass than it was given"};
    return {};
}

} // namespace

Result<std::unique_ptr<CounterBackend>> makeSessionBackend(const Cupti& cupti, const std::string& chip,
                                                           const std::vector<std::string>& wanted)
{
    if (!cupti.cuptiProfilerBeginSession)
        return Error{"CUPTI " + cuptiRelease(cupti.version) + " has no Profiler API"};
    auto opened = NvperfMetrics::open(cupti, chip);
    WG_TRY(opened);
    NvperfMetrics& host = **opened;
    MetricRequest request = resolveMetrics(wanted, [&](const std::string& name) { return host.describe(name); });
    auto config = host.configure(request);
    WG_TRY(config);
    return std::unique_ptr<CounterBackend>(
        std::make_unique<SessionBackend>(cupti, std::move(*opened), std::move(request), std::move(*config)));
}

} // namespace wg
