#include "core/capture/counters/metric_host.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

constexpr std::array<const char*, CUPTI_METRIC_TYPE__COUNT> usualSuffixes{".sum", ".ratio",
                                                                          ".avg.pct_of_peak_sustained_elapsed"};

Error tooOld(const Cupti& cupti)
{
    return {"CUPTI " + cupti.release() + " cannot list or sample metrics. " + cuptiRemedy(12)};
}

} // namespace

std::vector<const char*> cStrings(const std::vector<std::string>& names)
{
    std::vector<const char*> pointers(names.size());
    std::transform(names.begin(), names.end(), pointers.begin(), [](const std::string& name) { return name.c_str(); });
    return pointers;
}

std::string plainUnit(std::string_view unit)
{
    constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"percent", "%"}, {"byte", "B"}, {"byte/second", "B/s"}, {"nanosecond", "ns"}, {"unitless", ""}});
    for (const auto& [theirs, ours] : spellings) {
        if (unit == theirs)
            return std::string(ours);
    }
    return unit.ends_with("cycle/second") ? "Hz" : std::string(unit);
}

void MetricHost::Closer::operator()(CUpti_Profiler_Host_Object* host) const
{
    CUpti_Profiler_Host_Deinitialize_Params params{structSize<CUpti_Profiler_Host_Deinitialize_Params>, nullptr, host};
    cupti->cuptiProfilerHostDeinitialize(&params);
}

Result<std::vector<std::string>> MetricHost::chips(const Cupti& cupti)
{
    if (!cupti.cuptiProfilerHostGetSupportedChips)
        return tooOld(cupti);
    CUpti_Profiler_Host_GetSupportedChips_Params params{structSize<CUpti_Profiler_Host_GetSupportedChips_Params>};
    WG_TRY(cupti.check(cupti.cuptiProfilerHostGetSupportedChips(&params), "listing chips"));
    return std::vector<std::string>(params.ppChipNames, params.ppChipNames + params.numChips);
}

Result<MetricHost> MetricHost::open(const Cupti& cupti, const std::string& chip, CUpti_ProfilerType type)
{
    if (!cupti.cuptiProfilerHostInitialize)
        return tooOld(cupti);
    CUpti_Profiler_Host_Initialize_Params params{.structSize = structSize<CUpti_Profiler_Host_Initialize_Params>,
                                                 .profilerType = type,
                                                 .pChipName = chip.c_str()};
    if (cupti.cuptiProfilerHostInitialize(&params) != CUPTI_SUCCESS)
        return Error{"CUPTI " + cuptiRelease(cupti.version) + " has no metrics for the chip " + chip +
                     ". Name a newer one with --cupti, with its libnvperf_host.so beside it"};
    return MetricHost(cupti, params.pHostObject);
}

Result<std::string> MetricHost::chipOf(const Cupti& cupti, std::uint32_t device)
{
    if (!cupti.cuptiProfilerInitialize || !cupti.cuptiDeviceGetChipName)
        return tooOld(cupti);
    // It is never deinitialised: doing that twice in a process crashes, and the program may do it too.
    CUpti_Profiler_Initialize_Params start{structSize<CUpti_Profiler_Initialize_Params>};
    WG_TRY(cupti.check(cupti.cuptiProfilerInitialize(&start), "starting CUPTI's profiler"));
    CUpti_Device_GetChipName_Params name{.structSize = structSize<CUpti_Device_GetChipName_Params>,
                                         .deviceIndex = device};
    WG_TRY(cupti.check(cupti.cuptiDeviceGetChipName(&name), "reading the chip's name"));
    return std::string(name.pChipName ? name.pChipName : "");
}

std::vector<std::string> MetricHost::names() const
{
    std::vector<std::string> names;
    for (std::size_t type = 0; type < usualSuffixes.size(); ++type) {
        CUpti_Profiler_Host_GetBaseMetrics_Params params{.structSize =
                                                             structSize<CUpti_Profiler_Host_GetBaseMetrics_Params>,
                                                         .pHostObject = m_host.get(),
                                                         .metricType = static_cast<CUpti_MetricType>(type)};
        if (m_cupti->cuptiProfilerHostGetBaseMetrics(&params) != CUPTI_SUCCESS)
            continue;
        for (const char* base : std::span(params.ppMetricNames, params.numMetrics))
            names.push_back(std::string(base) + usualSuffixes[type]);
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::optional<MetricRecord> MetricHost::describe(const std::string& name) const
{
    CUpti_Profiler_Host_GetMetricProperties_Params params{
        .structSize = structSize<CUpti_Profiler_Host_GetMetricProperties_Params>,
        .pHostObject = m_host.get(),
        .pMetricName = name.c_str()};
    if (m_cupti->cuptiProfilerHostGetMetricProperties(&params) != CUPTI_SUCCESS)
        return std::nullopt;
    if (!contains(name, "."))
        return describe(name + usualSuffixes.at(params.metricType));
    return MetricRecord{name, plainUnit(params.pDimUnit ? params.pDimUnit : ""),
                        params.pDescription ? params.pDescription : ""};
}

Result<MetricHost::Config> MetricHost::configure(const std::vector<std::string>& metrics)
{
    // All in one call: added one by one they take three times the passes, and the SASS ones come out wrong.
    std::vector<const char*> names = cStrings(metrics);
    CUpti_Profiler_Host_ConfigAddMetrics_Params add{structSize<CUpti_Profiler_Host_ConfigAddMetrics_Params>, nullptr,
                                                    m_host.get(), names.data(), names.size()};
    WG_TRY(m_cupti->check(m_cupti->cuptiProfilerHostConfigAddMetrics(&add), "scheduling the metrics"));
    CUpti_Profiler_Host_GetConfigImageSize_Params size{structSize<CUpti_Profiler_Host_GetConfigImageSize_Params>,
                                                       nullptr, m_host.get()};
    WG_TRY(m_cupti->check(m_cupti->cuptiProfilerHostGetConfigImageSize(&size), "scheduling the metrics"));
    Config config{Bytes(size.configImageSize)};
    CUpti_Profiler_Host_GetConfigImage_Params image{structSize<CUpti_Profiler_Host_GetConfigImage_Params>, nullptr,
                                                    m_host.get(), config.image.size(), config.image.data()};
    WG_TRY(m_cupti->check(m_cupti->cuptiProfilerHostGetConfigImage(&image), "scheduling the metrics"));
    CUpti_Profiler_Host_GetNumOfPasses_Params passes{structSize<CUpti_Profiler_Host_GetNumOfPasses_Params>, nullptr,
                                                     config.image.size(), config.image.data()};
    WG_TRY(m_cupti->check(m_cupti->cuptiProfilerHostGetNumOfPasses(&passes), "counting passes"));
    config.passes = static_cast<std::uint32_t>(passes.numOfPasses);
    return config;
}

Result<std::vector<double>> MetricHost::evaluate(const Bytes& counterData, std::size_t range,
                                                 std::vector<const char*>& metrics) const
{
    std::vector<double> values(metrics.size());
    CUpti_Profiler_Host_EvaluateToGpuValues_Params params{
        .structSize = structSize<CUpti_Profiler_Host_EvaluateToGpuValues_Params>,
        .pHostObject = m_host.get(),
        .pCounterDataImage = counterData.data(),
        .counterDataImageSize = counterData.size(),
        .rangeIndex = range,
        .ppMetricNames = metrics.data(),
        .numMetrics = metrics.size(),
        .pMetricValues = values.data()};
    WG_TRY(m_cupti->check(m_cupti->cuptiProfilerHostEvaluateToGpuValues(&params), "evaluating the metrics"));
    return values;
}

} // namespace wg
