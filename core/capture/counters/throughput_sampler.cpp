#include "core/capture/counters/throughput_sampler.h"

#include "core/capture/counters/metric_host.h"
#include "core/capture/counters/throughput_metrics.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::uint32_t samplesPerDecode = 1024;
constexpr std::size_t hardwareBufferBytes = std::size_t{128} << 20;

} // namespace

class ThroughputSampler::Gpu {
public:
    Gpu(CollectContext& context, MetricHost host, ThroughputMetrics chosen)
        : m_context(context), m_cupti(context.cupti), m_host(std::move(host)), m_chosen(std::move(chosen)),
          m_names(cStrings(m_chosen.metrics)), m_lastValues(m_names.size(), NAN)
    {}
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu()
    {
        CUpti_PmSampling_Disable_Params params{structSize<CUpti_PmSampling_Disable_Params>, nullptr, m_sampler};
        if (m_sampler)
            m_cupti.cuptiPmSamplingDisable(&params);
    }

    static Result<std::unique_ptr<Gpu>> start(CollectContext& context, std::uint32_t device);
    Status drain();
    void stop();

    /// Points are written only where a value changes, so without this the last samples would have no end.
    void repeatLastValues();

private:
    Status enable(std::uint32_t device);
    Status clearCounterData();
    Status readSamples(std::size_t count);
    void addPoints(TimeNs timeNs, const std::vector<double>& values);

    CollectContext& m_context;
    const Cupti& m_cupti;
    MetricHost m_host;
    ThroughputMetrics m_chosen;
    std::vector<const char*> m_names;
    std::vector<float> m_lastValues;
    TimeNs m_lastEndNs = 0;
    std::vector<std::uint32_t> m_trackIds;
    CUpti_PmSampling_Object* m_sampler = nullptr;
    Bytes m_config;
    Bytes m_counterData;
    std::vector<TrackPointRecord> m_points;
};

Result<std::unique_ptr<ThroughputSampler::Gpu>> ThroughputSampler::Gpu::start(CollectContext& context,
                                                                              std::uint32_t device)
{
    if (!context.cupti.canSampleThroughput())
        return Error{"CUPTI " + context.cupti.release() + " cannot sample them safely. " + cuptiRemedy(12)};
    const auto chip = MetricHost::chipOf(context.cupti, device);
    WG_TRY(chip);
    auto chosen = chooseThroughputMetrics(context.cupti, *chip);
    WG_TRY(chosen);
    auto host = MetricHost::open(context.cupti, *chip, CUPTI_PROFILER_TYPE_PM_SAMPLING);
    WG_TRY(host);
    auto gpu = std::make_unique<Gpu>(context, std::move(*host), std::move(*chosen));
    WG_TRY(gpu->enable(device));
    return gpu;
}

Status ThroughputSampler::Gpu::enable(std::uint32_t device)
{
    auto config = m_host.configure(m_chosen.metrics);
    WG_TRY(config);
    m_config = std::move(config->image);
    CUpti_PmSampling_Enable_Params params{structSize<CUpti_PmSampling_Enable_Params>, nullptr, device};
    WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingEnable(&params), "starting PM sampling"));
    m_sampler = params.pPmSamplingObject;

    // Turing and GA100 can trigger only on the system clock, which runs at about the SMs' rate.
    const DeviceRecord gpu = m_context.driver.describeDevice(device);
    const bool byCycles = gpu.computeMajor * 10 + gpu.computeMinor <= 80;
    const auto intervalNs = static_cast<std::uint64_t>(m_context.settings.throughputIntervalNs);
    CUpti_PmSampling_SetConfig_Params setup{.structSize = structSize<CUpti_PmSampling_SetConfig_Params>,
                                            .pPmSamplingObject = m_sampler,
                                            .configSize = m_config.size(),
                                            .pConfig = m_config.data(),
                                            .hardwareBufferSize = hardwareBufferBytes,
                                            .samplingInterval =
                                                byCycles ? intervalNs * gpu.smClockKhz / millisecond : intervalNs,
                                            .triggerMode = byCycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                                                    : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL};
    WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingSetConfig(&setup), "setting up PM sampling"));
    CUpti_PmSampling_GetCounterDataSize_Params size{structSize<CUpti_PmSampling_GetCounterDataSize_Params>,
                                                    nullptr,
                                                    m_sampler,
                                                    m_names.data(),
                                                    m_names.size(),
                                                    samplesPerDecode};
    WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingGetCounterDataSize(&size), "sizing the sample data"));
    m_counterData.resize(size.counterDataSize);
    WG_TRY(clearCounterData());
    CUpti_PmSampling_Start_Params begin{structSize<CUpti_PmSampling_Start_Params>, nullptr, m_sampler};
    WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingStart(&begin), "starting PM sampling"));
    for (const std::string_view name : m_chosen.tracks)
        m_trackIds.push_back(m_context.out.define(TrackRecord{std::string(name), device}));
    return {};
}

Status ThroughputSampler::Gpu::clearCounterData()
{
    CUpti_PmSampling_CounterDataImage_Initialize_Params params{
        structSize<CUpti_PmSampling_CounterDataImage_Initialize_Params>, nullptr, m_sampler, m_counterData.size(),
        m_counterData.data()};
    return m_cupti.check(m_cupti.cuptiPmSamplingCounterDataImageInitialize(&params), "clearing the sample data");
}

Status ThroughputSampler::Gpu::drain()
{
    // A bounded number of rounds, so that sampling faster than we can evaluate cannot hold up the program's exit.
    for (int round = 0; round < 8; ++round) {
        CUpti_PmSampling_DecodeData_Params decode{structSize<CUpti_PmSampling_DecodeData_Params>, nullptr, m_sampler,
                                                  m_counterData.data(), m_counterData.size()};
        const CUptiResult result = m_cupti.cuptiPmSamplingDecodeData(&decode);
        if (decode.overflow != 0 || result == CUPTI_ERROR_OUT_OF_MEMORY)
            return Error{"its buffer overflowed. Raise --throughput-interval"};
        WG_TRY(m_cupti.check(result, "decoding PM samples"));
        CUpti_PmSampling_GetCounterDataInfo_Params info{structSize<CUpti_PmSampling_GetCounterDataInfo_Params>, nullptr,
                                                        m_counterData.data(), m_counterData.size()};
        WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingGetCounterDataInfo(&info), "reading PM samples"));
        WG_TRY(readSamples(info.numCompletedSamples));
        WG_TRY(clearCounterData());
        if (decode.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL)
            break;
    }
    return {};
}

Status ThroughputSampler::Gpu::readSamples(std::size_t count)
{
    for (std::size_t i = 0; i < count; ++i) {
        CUpti_PmSampling_CounterData_GetSampleInfo_Params sample{
            structSize<CUpti_PmSampling_CounterData_GetSampleInfo_Params>,
            nullptr,
            m_sampler,
            m_counterData.data(),
            m_counterData.size(),
            i};
        WG_TRY(m_cupti.check(m_cupti.cuptiPmSamplingCounterDataGetSampleInfo(&sample), "timing a PM sample"));
        const TimeNs startNs = m_context.clock.timeOf(sample.startTimestamp);
        if (startNs < m_context.settings.startNs || sample.endTimestamp <= sample.startTimestamp ||
            startNs > wallClockNs() + second)
            continue; // The first sample has no start.
        if (!m_context.captured.overlaps({startNs, m_context.clock.timeOf(sample.endTimestamp)}))
            continue;
        const auto values = m_host.evaluate(m_counterData, i, m_names);
        WG_TRY(values);
        addPoints(startNs, *values);
        m_lastEndNs = m_context.clock.timeOf(sample.endTimestamp);
    }
    m_context.out.write(std::exchange(m_points, {}));
    return {};
}

void ThroughputSampler::Gpu::addPoints(TimeNs timeNs, const std::vector<double>& values)
{
    for (std::size_t i = 0; i < values.size(); ++i) {
        // Three digits are all that is shown, and the rest would not compress.
        int exponent = 0;
        const double mantissa = std::frexp(values[i] < 0.01 ? 0 : values[i], &exponent);
        const auto value = static_cast<float>(std::ldexp(std::round(mantissa * 1024) / 1024, exponent));
        if (std::isfinite(value) && std::exchange(m_lastValues[i], value) != value)
            m_points.push_back({timeNs, m_trackIds[i], value});
    }
}

void ThroughputSampler::Gpu::repeatLastValues()
{
    for (std::size_t i = 0; i < m_lastValues.size(); ++i) {
        if (m_lastValues[i] > 0)
            m_points.push_back({m_lastEndNs, m_trackIds[i], m_lastValues[i]});
    }
    m_context.out.write(std::exchange(m_points, {}));
}

void ThroughputSampler::Gpu::stop()
{
    CUpti_PmSampling_Stop_Params params{structSize<CUpti_PmSampling_Stop_Params>, nullptr, m_sampler};
    m_cupti.cuptiPmSamplingStop(&params);
}

ThroughputSampler::ThroughputSampler(CollectContext& context) : m_context(context)
{
    context.subscription.onResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                    [this](const CUpti_ResourceData& resource) { contextCreated(resource.context); });
}

ThroughputSampler::~ThroughputSampler() = default;

void ThroughputSampler::contextCreated(CUcontext context)
{
    // The sampler may make a context of its own while it starts, which comes back here on the same thread.
    thread_local bool starting = false;
    if (starting)
        return;
    const std::uint32_t device = m_context.deviceOf(context);
    const std::unique_lock lock(m_mutex, std::chrono::seconds(2));
    if (!lock || m_stopped || !m_context.isChosen(device) || !m_gpus.try_emplace(device).second)
        return;
    starting = true;
    const Status claimed = m_context.claim(device);
    auto gpu = claimed ? Gpu::start(m_context, device) : claimed.error();
    starting = false;
    if (gpu)
        m_gpus[device] = std::move(*gpu);
    else
        m_context.out.notice("throughput-unavailable", "There are no throughput tracks, because " +
                                                           gpu.error().message + ". The trace is whole.");
}

void ThroughputSampler::drain()
{
    const std::scoped_lock lock(m_mutex);
    for (auto& entry : m_gpus) {
        if (const Status drained = entry.second ? entry.second->drain() : Status(); !drained) {
            m_context.out.notice("throughput-stopped",
                                 "PM sampling stopped early, because " + drained.error().message + '.');
            entry.second.reset();
        }
    }
}

void ThroughputSampler::stop()
{
    {
        const std::scoped_lock lock(m_mutex);
        m_stopped = true;
        for (const auto& entry : m_gpus) {
            if (entry.second)
                entry.second->stop();
        }
    }
    drain();
    const std::scoped_lock lock(m_mutex);
    for (const auto& entry : m_gpus) {
        if (entry.second)
            entry.second->repeatLastValues();
    }
    m_gpus.clear();
}

} // namespace wg
