#include "core/capture/counters/nvperf_metrics.h"

#include "core/base/system/file.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"

#include <nvperf_cuda_host.h>
#include <nvperf_host.h>
#include <nvperf_target.h>

#include <algorithm>
#include <array>

/// Declares `variable` as the parameters of an nvperf function, with its size filled in.
#define WG_NVPW_PARAMS(variable, function, ...)                                                                        \
    function##_Params variable                                                                                         \
    {                                                                                                                  \
        function##_Params_STRUCT_SIZE, nullptr, __VA_ARGS__                                                            \
    }

/// Calls an nvperf function, which is looked up by name so that one that a version lacks is an error like any other.
#define WG_NVPW_CALL(function, variable) call<decltype(function)>(#function, &(variable))

namespace wg {
namespace {

/// A first pass for the main metrics is usually one pass more, which is not worth it for so few.
constexpr std::uint32_t fewPasses = 4;

class Nvperf final : public NvperfMetrics {
public:
    Nvperf(SharedLibrary library, std::string chip) : m_library(library), m_chip(std::move(chip)) {}

    Status start();
    std::optional<MetricRecord> describe(const std::string& name) const override;
    Result<Config> configure(const MetricRequest& request) override;
    Result<std::vector<double>> evaluate(const Bytes& counterData, std::size_t range) const override;

private:
    template <class Function>
    Status call(const char* name, auto* params) const
    {
        Function* function = nullptr;
        if (!m_library.bind(function, name))
            return Error{std::string("libnvperf_host.so lacks ") + name};
        const NVPA_Status status = function(params);
        return status == NVPA_STATUS_SUCCESS ? Status()
                                             : Error{name + (" failed with status " + std::to_string(status))};
    }

    Result<NVPW_MetricEvalRequest> requestFor(const std::string& name) const;
    std::string unitOf(const NVPW_MetricEvalRequest& request) const;
    Result<std::vector<NVPW_MetricEvalRequest>> requestsFor(const std::vector<std::string>& metrics) const;
    Result<std::vector<NVPA_RawMetricRequest>> rawCounters(const std::vector<std::string>& metrics) const;
    Status schedule(const std::vector<std::string>& metrics, bool mainMetricsFirst, Config& config) const;
    Status addPassGroup(NVPA_RawMetricsConfig* raw, const std::vector<std::string>& metrics) const;
    Status describeLayout(const std::vector<NVPA_RawMetricRequest>& counters, Config& config) const;

    SharedLibrary m_library;
    std::string m_chip;
    Bytes m_scratch; ///< The evaluator lives in it.
    NVPW_MetricsEvaluator* m_evaluator = nullptr;
    std::vector<NVPW_MetricEvalRequest> m_requests;
};

Status Nvperf::start()
{
    WG_NVPW_PARAMS(host, NVPW_InitializeHost, );
    WG_TRY(WG_NVPW_CALL(NVPW_InitializeHost, host));
    WG_NVPW_PARAMS(size, NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize, m_chip.c_str());
    WG_TRY(WG_NVPW_CALL(NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize, size));
    m_scratch.resize(size.scratchBufferSize);
    WG_NVPW_PARAMS(evaluator, NVPW_CUDA_MetricsEvaluator_Initialize, m_scratch.data(), m_scratch.size(),
                   m_chip.c_str());
    WG_TRY(WG_NVPW_CALL(NVPW_CUDA_MetricsEvaluator_Initialize, evaluator));
    m_evaluator = evaluator.pMetricsEvaluator;
    return {};
}

Result<NVPW_MetricEvalRequest> Nvperf::requestFor(const std::string& name) const
{
    NVPW_MetricEvalRequest request{};
    WG_NVPW_PARAMS(convert, NVPW_MetricsEvaluator_ConvertMetricNameToMetricEvalRequest, m_evaluator, name.c_str(),
                   &request, NVPW_MetricEvalRequest_STRUCT_SIZE);
    WG_TRY(WG_NVPW_CALL(NVPW_MetricsEvaluator_ConvertMetricNameToMetricEvalRequest, convert));
    return request;
}

std::string Nvperf::unitOf(const NVPW_MetricEvalRequest& request) const
{
    std::array<NVPW_DimUnitFactor, 8> factors{};
    WG_NVPW_PARAMS(units, NVPW_MetricsEvaluator_GetMetricDimUnits, m_evaluator, &request,
                   NVPW_MetricEvalRequest_STRUCT_SIZE, factors.data(), factors.size(), NVPW_DimUnitFactor_STRUCT_SIZE);
    if (!WG_NVPW_CALL(NVPW_MetricsEvaluator_GetMetricDimUnits, units))
        return {};
    std::string above;
    std::string below;
    for (const NVPW_DimUnitFactor& factor : factors) {
        WG_NVPW_PARAMS(text, NVPW_MetricsEvaluator_DimUnitToString, m_evaluator, factor.dimUnit);
        if (factor.exponent != 0 && WG_NVPW_CALL(NVPW_MetricsEvaluator_DimUnitToString, text))
            (factor.exponent > 0 ? above : below.append("/")) += text.pSingularName;
    }
    return plainUnit(above + below);
}

std::optional<MetricRecord> Nvperf::describe(const std::string& name) const
{
    for (const char* suffix : {"", ".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"}) {
        if (contains(name, ".") == (*suffix != '\0'))
            continue;
        if (const auto request = requestFor(name + suffix))
            return MetricRecord{name + suffix, unitOf(*request)};
    }
    return std::nullopt;
}

Result<std::vector<NVPA_RawMetricRequest>> Nvperf::rawCounters(const std::vector<std::string>& metrics) const
{
    const auto requests = requestsFor(metrics);
    WG_TRY(requests);
    WG_NVPW_PARAMS(needs, NVPW_MetricsEvaluator_GetMetricRawDependencies, m_evaluator, requests->data(),
                   requests->size(), NVPW_MetricEvalRequest_STRUCT_SIZE, sizeof(NVPW_MetricEvalRequest));
    WG_TRY(WG_NVPW_CALL(NVPW_MetricsEvaluator_GetMetricRawDependencies, needs)); // The first call only counts.
    std::vector<const char*> names(needs.numRawDependencies + needs.numOptionalRawDependencies);
    needs.ppRawDependencies = names.data();
    needs.ppOptionalRawDependencies = names.data() + needs.numRawDependencies;
    WG_TRY(WG_NVPW_CALL(NVPW_MetricsEvaluator_GetMetricRawDependencies, needs));
    std::vector<NVPA_RawMetricRequest> counters;
    for (const char* name : std::span(names).first(needs.numRawDependencies))
        counters.push_back({NVPA_RAW_METRIC_REQUEST_STRUCT_SIZE, nullptr, name, 1, 1});
    return counters;
}

Status Nvperf::addPassGroup(NVPA_RawMetricsConfig* raw, const std::vector<std::string>& metrics) const
{
    if (metrics.empty())
        return {};
    const auto counters = rawCounters(metrics);
    WG_TRY(counters);
    WG_NVPW_PARAMS(open, NVPW_RawMetricsConfig_BeginPassGroup, raw);
    WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_BeginPassGroup, open));
    WG_NVPW_PARAMS(add, NVPW_RawMetricsConfig_AddMetrics, raw, counters->data(), counters->size());
    WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_AddMetrics, add));
    WG_NVPW_PARAMS(close, NVPW_RawMetricsConfig_EndPassGroup, raw);
    return WG_NVPW_CALL(NVPW_RawMetricsConfig_EndPassGroup, close);
}

/// Only a group of their own gets the main metrics the first pass: within a group, nvperf orders the passes as it
/// likes.
Status Nvperf::schedule(const std::vector<std::string>& metrics, bool mainMetricsFirst, Config& config) const
{
    std::vector<std::string> first;
    std::vector<std::string> later;
    for (const std::string& name : metrics)
        (mainMetricsFirst && belongsInFirstPass(name) ? first : later).push_back(name);
    WG_NVPW_PARAMS(create, NVPW_CUDA_RawMetricsConfig_Create_V2, NVPA_ACTIVITY_KIND_PROFILER, m_chip.c_str());
    WG_TRY(WG_NVPW_CALL(NVPW_CUDA_RawMetricsConfig_Create_V2, create));
    NVPA_RawMetricsConfig* raw = create.pRawMetricsConfig;
    const auto generate = [&]() -> Status {
        WG_TRY(addPassGroup(raw, first));
        WG_TRY(addPassGroup(raw, later));
        WG_NVPW_PARAMS(build, NVPW_RawMetricsConfig_GenerateConfigImage, raw);
        WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_GenerateConfigImage, build));
        WG_NVPW_PARAMS(passes, NVPW_RawMetricsConfig_GetNumPasses, raw);
        WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_GetNumPasses, passes));
        config.passes = static_cast<std::uint32_t>(passes.numIsolatedPasses);
        WG_NVPW_PARAMS(image, NVPW_RawMetricsConfig_GetConfigImage, raw);
        WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_GetConfigImage, image));
        config.image.resize(image.bytesCopied);
        image.bytesAllocated = config.image.size();
        image.pBuffer = config.image.data();
        return WG_NVPW_CALL(NVPW_RawMetricsConfig_GetConfigImage, image);
    };
    Status generated = generate();
    WG_NVPW_PARAMS(destroy, NVPW_RawMetricsConfig_Destroy, raw);
    WG_TRY(WG_NVPW_CALL(NVPW_RawMetricsConfig_Destroy, destroy));
    return generated;
}

Status Nvperf::describeLayout(const std::vector<NVPA_RawMetricRequest>& counters, Config& config) const
{
    WG_NVPW_PARAMS(create, NVPW_CUDA_CounterDataBuilder_Create, m_chip.c_str());
    WG_TRY(WG_NVPW_CALL(NVPW_CUDA_CounterDataBuilder_Create, create));
    NVPA_CounterDataBuilder* builder = create.pCounterDataBuilder;
    const auto generate = [&]() -> Status {
        WG_NVPW_PARAMS(add, NVPW_CounterDataBuilder_AddMetrics, builder, counters.data(), counters.size());
        WG_TRY(WG_NVPW_CALL(NVPW_CounterDataBuilder_AddMetrics, add));
        WG_NVPW_PARAMS(prefix, NVPW_CounterDataBuilder_GetCounterDataPrefix, builder);
        WG_TRY(WG_NVPW_CALL(NVPW_CounterDataBuilder_GetCounterDataPrefix, prefix));
        config.counterDataPrefix.resize(prefix.bytesCopied);
        prefix.bytesAllocated = config.counterDataPrefix.size();
        prefix.pBuffer = config.counterDataPrefix.data();
        return WG_NVPW_CALL(NVPW_CounterDataBuilder_GetCounterDataPrefix, prefix);
    };
    Status generated = generate();
    WG_NVPW_PARAMS(destroy, NVPW_CounterDataBuilder_Destroy, builder);
    WG_TRY(WG_NVPW_CALL(NVPW_CounterDataBuilder_Destroy, destroy));
    return generated;
}

Result<std::vector<NVPW_MetricEvalRequest>> Nvperf::requestsFor(const std::vector<std::string>& metrics) const
{
    std::vector<NVPW_MetricEvalRequest> requests;
    for (const std::string& name : metrics) {
        const auto request = requestFor(name);
        WG_TRY(request);
        requests.push_back(*request);
    }
    return requests;
}

Result<NvperfMetrics::Config> Nvperf::configure(const MetricRequest& request)
{
    const std::vector<std::string> metrics = request.names();
    auto requests = requestsFor(metrics);
    WG_TRY(requests);
    m_requests = std::move(*requests);
    Config config;
    WG_TRY(schedule(metrics, false, config));
    const bool mainMetricsFirst = config.passes > fewPasses && std::ranges::count_if(metrics, belongsInFirstPass) > 1;
    if (mainMetricsFirst)
        WG_TRY(schedule(metrics, true, config));
    Config unpatched{.passes = config.passes};
    if (!request.check.empty())
        WG_TRY(schedule(request.unpatchedNames(), mainMetricsFirst, unpatched));
    config.unpatchedPasses = unpatched.passes;
    const auto counters = rawCounters(metrics);
    WG_TRY(counters);
    WG_TRY(describeLayout(*counters, config));
    return config;
}

Result<std::vector<double>> Nvperf::evaluate(const Bytes& counterData, std::size_t range) const
{
    WG_NVPW_PARAMS(ranges, NVPW_CounterData_GetNumRanges, counterData.data());
    WG_TRY(WG_NVPW_CALL(NVPW_CounterData_GetNumRanges, ranges));
    std::vector<double> values(ranges.numRanges <= range ? 0 : m_requests.size());
    if (values.empty())
        return values;
    WG_NVPW_PARAMS(device, NVPW_MetricsEvaluator_SetDeviceAttributes, m_evaluator, counterData.data(),
                   counterData.size());
    WG_TRY(WG_NVPW_CALL(NVPW_MetricsEvaluator_SetDeviceAttributes, device));
    WG_NVPW_PARAMS(all, NVPW_MetricsEvaluator_EvaluateToGpuValues, m_evaluator, m_requests.data(), m_requests.size(),
                   NVPW_MetricEvalRequest_STRUCT_SIZE, sizeof(NVPW_MetricEvalRequest), counterData.data(),
                   counterData.size(), range, 1, values.data());
    WG_TRY(WG_NVPW_CALL(NVPW_MetricsEvaluator_EvaluateToGpuValues, all));
    return values;
}

} // namespace

Result<std::unique_ptr<NvperfMetrics>> NvperfMetrics::open(const Cupti& cupti, const std::string& chip)
{
    const std::string beside = parentFolder(cupti.path) + "/libnvperf_host.so";
    const auto library = SharedLibrary::open(fileExists(beside) ? beside : "libnvperf_host.so");
    if (!library)
        return Error{"libnvperf_host.so is not beside " + cupti.path + ". Name a complete CUPTI with --cupti"};
    auto nvperf = std::make_unique<Nvperf>(*library, chip);
    WG_TRY(nvperf->start());
    return std::unique_ptr<NvperfMetrics>(std::move(nvperf));
}

} // namespace wg
