#include "core/capture/counters/counter_backend.h"
#include "core/capture/counters/metric_host.h"

namespace wg {
namespace {

class RangeBackend final : public CounterBackend {
public:
    RangeBackend(const Cupti& cupti, MetricHost host, MetricRequest request, MetricHost::Config config)
        : m_cupti(cupti), m_host(std::move(host)), m_request(std::move(request)), m_config(std::move(config)),
          m_names(m_request.names()), m_namePointers(cStrings(m_names))
    {}

    const MetricRequest& request() const override { return m_request; }
    std::uint32_t passes() const override { return m_config.passes; }

    Status beginReplay(CUcontext context) override
    {
        if (!m_profiler) {
            CUpti_RangeProfiler_Enable_Params enable{structSize<CUpti_RangeProfiler_Enable_Params>, nullptr, context};
            WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerEnable(&enable), "starting the range profiler"));
            m_profiler = enable.pRangeProfilerObject;
        }
        Status started = start();
        if (!started)
            release();
        return started;
    }

    Result<std::vector<double>> endReplay() override
    {
        const Result<std::size_t> ranges = stop();
        if (!ranges)
            release();
        WG_TRY(ranges);
        return *ranges == 0 ? std::vector<double>() : m_host.evaluate(m_counterData, 0, m_namePointers);
    }

    void release() override
    {
        CUpti_RangeProfiler_Disable_Params params{structSize<CUpti_RangeProfiler_Disable_Params>, nullptr, m_profiler};
        if (std::exchange(m_profiler, nullptr))
            m_cupti.cuptiRangeProfilerDisable(&params);
    }

private:
    Status start();
    Result<std::size_t> stop();

    const Cupti& m_cupti;
    MetricHost m_host;
    MetricRequest m_request;
    MetricHost::Config m_config;
    std::vector<std::string> m_names;
    std::vector<const char*> m_namePointers;
    CUpti_RangeProfiler_Object* m_profiler = nullptr;
    Bytes m_counterData;
};

Status RangeBackend::start()
{
    // Each new profiler object must be asked for the size, or clearing the data crashes.
    CUpti_RangeProfiler_GetCounterDataSize_Params size{.structSize =
                                                           structSize<CUpti_RangeProfiler_GetCounterDataSize_Params>,
                                                       .pRangeProfilerObject = m_profiler,
                                                       .pMetricNames = m_namePointers.data(),
                                                       .numMetrics = m_namePointers.size(),
                                                       .maxNumOfRanges = 1,
                                                       .maxNumRangeTreeNodes = 1};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerGetCounterDataSize(&size), "sizing the counter data"));
    m_counterData.resize(size.counterDataSize);
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params clear{
        structSize<CUpti_RangeProfiler_CounterDataImage_Initialize_Params>, nullptr, m_profiler, m_counterData.size(),
        m_counterData.data()};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerCounterDataImageInitialize(&clear), "clearing the counter data"));
    CUpti_RangeProfiler_SetConfig_Params config{.structSize = structSize<CUpti_RangeProfiler_SetConfig_Params>,
                                                .pRangeProfilerObject = m_profiler,
                                                .configSize = m_config.image.size(),
                                                .pConfig = m_config.image.data(),
                                                .counterDataImageSize = m_counterData.size(),
                                                .pCounterDataImage = m_counterData.data(),
                                                .range = CUPTI_AutoRange,
                                                .replayMode = CUPTI_KernelReplay,
                                                .maxRangesPerPass = 1,
                                                .numNestingLevels = 1,
                                                .minNestingLevel = 1,
                                                .targetNestingLevel = 1};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerSetConfig(&config), "setting up the range profiler"));
    CUpti_RangeProfiler_Start_Params params{structSize<CUpti_RangeProfiler_Start_Params>, nullptr, m_profiler};
    return m_cupti.check(m_cupti.cuptiRangeProfilerStart(&params), "starting a replay");
}

Result<std::size_t> RangeBackend::stop()
{
    CUpti_RangeProfiler_Stop_Params params{structSize<CUpti_RangeProfiler_Stop_Params>, nullptr, m_profiler};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerStop(&params), "ending a replay"));
    CUpti_RangeProfiler_DecodeData_Params decode{structSize<CUpti_RangeProfiler_DecodeData_Params>, nullptr,
                                                 m_profiler};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerDecodeData(&decode), "decoding the counters"));
    CUpti_RangeProfiler_GetCounterDataInfo_Params info{structSize<CUpti_RangeProfiler_GetCounterDataInfo_Params>,
                                                       nullptr, m_counterData.data(), m_counterData.size()};
    WG_TRY(m_cupti.check(m_cupti.cuptiRangeProfilerGetCounterDataInfo(&info), "reading the counters"));
    return info.numTotalRanges;
}

} // namespace

Result<std::unique_ptr<CounterBackend>> makeRangeBackend(const Cupti& cupti, const std::string& chip,
                                                         const std::vector<std::string>& wanted)
{
    if (!cupti.cuptiRangeProfilerEnable)
        return Error{"CUPTI " + cuptiRelease(cupti.version) + " has no range profiler"};
    auto host = MetricHost::open(cupti, chip);
    WG_TRY(host);
    MetricRequest request = resolveMetrics(wanted, [&](const std::string& name) { return host->describe(name); });
    auto config = host->configure(request.names());
    WG_TRY(config);
    return std::unique_ptr<CounterBackend>(
        std::make_unique<RangeBackend>(cupti, std::move(*host), std::move(request), std::move(*config)));
}

} // namespace wg
