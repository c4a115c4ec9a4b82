#include "tests/standin/counters.h"
#include "tests/standin/switches.h"

#include <nvperf_cuda_host.h>
#include <nvperf_host.h>
#include <nvperf_target.h>

#include <deque>

// The host library that CUPTI 12 needs for counters. Each metric is its own raw counter, and has no unit.

using namespace standin;

struct NVPW_MetricsEvaluator {
    std::string chip;
    std::deque<std::string> metrics;
};

struct NVPA_RawMetricsConfig {
    std::size_t passes = 0;
};

#define ALWAYS_SUCCEEDS(function)                                                                                      \
    NVPA_Status function(function##_Params* /*params*/)                                                                \
    {                                                                                                                  \
        return NVPA_STATUS_SUCCESS;                                                                                    \
    }

ALWAYS_SUCCEEDS(NVPW_InitializeHost)
ALWAYS_SUCCEEDS(NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize)
ALWAYS_SUCCEEDS(NVPW_MetricsEvaluator_GetMetricDimUnits)
ALWAYS_SUCCEEDS(NVPW_MetricsEvaluator_SetDeviceAttributes)
ALWAYS_SUCCEEDS(NVPW_RawMetricsConfig_BeginPassGroup)
ALWAYS_SUCCEEDS(NVPW_RawMetricsConfig_EndPassGroup)
ALWAYS_SUCCEEDS(NVPW_RawMetricsConfig_GenerateConfigImage)
ALWAYS_SUCCEEDS(NVPW_CUDA_CounterDataBuilder_Create)
ALWAYS_SUCCEEDS(NVPW_CounterDataBuilder_AddMetrics)
ALWAYS_SUCCEEDS(NVPW_CounterDataBuilder_GetCounterDataPrefix)
ALWAYS_SUCCEEDS(NVPW_CounterDataBuilder_Destroy)

NVPA_Status NVPW_CUDA_MetricsEvaluator_Initialize(NVPW_CUDA_MetricsEvaluator_Initialize_Params* params)
{
    params->pMetricsEvaluator =
        &everlasting<std::deque<NVPW_MetricsEvaluator>>().emplace_back(NVPW_MetricsEvaluator{params->pChipName});
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_MetricsEvaluator_ConvertMetricNameToMetricEvalRequest(
    NVPW_MetricsEvaluator_ConvertMetricNameToMetricEvalRequest_Params* params)
{
    NVPW_MetricsEvaluator& evaluator = *params->pMetricsEvaluator;
    if (!chipHas(evaluator.chip, params->pMetricName))
        return NVPA_STATUS_INVALID_ARGUMENT;
    params->pMetricEvalRequest->metricIndex = evaluator.metrics.size();
    evaluator.metrics.emplace_back(params->pMetricName);
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status
NVPW_MetricsEvaluator_GetMetricRawDependencies(NVPW_MetricsEvaluator_GetMetricRawDependencies_Params* params)
{
    params->numRawDependencies = params->numMetricEvalRequests;
    for (std::size_t i = 0; params->ppRawDependencies && i < params->numRawDependencies; ++i)
        params->ppRawDependencies[i] =
            params->pMetricsEvaluator->metrics.at(params->pMetricEvalRequests[i].metricIndex).c_str();
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_CUDA_RawMetricsConfig_Create_V2(NVPW_CUDA_RawMetricsConfig_Create_V2_Params* params)
{
    params->pRawMetricsConfig = new NVPA_RawMetricsConfig;
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_RawMetricsConfig_Destroy(NVPW_RawMetricsConfig_Destroy_Params* params)
{
    delete params->pRawMetricsConfig;
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_RawMetricsConfig_AddMetrics(NVPW_RawMetricsConfig_AddMetrics_Params* params)
{
    params->pRawMetricsConfig->passes += passesFor(params->numMetricRequests);
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_RawMetricsConfig_GetNumPasses(NVPW_RawMetricsConfig_GetNumPasses_Params* params)
{
    params->numIsolatedPasses = params->pRawMetricsConfig->passes;
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_RawMetricsConfig_GetConfigImage(NVPW_RawMetricsConfig_GetConfigImage_Params* params)
{
    params->bytesCopied = 1;
    if (params->pBuffer)
        *params->pBuffer = static_cast<std::uint8_t>(params->pRawMetricsConfig->passes);
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_CounterData_GetNumRanges(NVPW_CounterData_GetNumRanges_Params* params)
{
    params->numRanges = CounterData::in(params->pCounterDataImage).count;
    return NVPA_STATUS_SUCCESS;
}

NVPA_Status NVPW_MetricsEvaluator_EvaluateToGpuValues(NVPW_MetricsEvaluator_EvaluateToGpuValues_Params* params)
{
    for (std::size_t i = 0; i < params->numMetricEvalRequests; ++i) {
        const std::string& name = params->pMetricsEvaluator->metrics.at(params->pMetricEvalRequests[i].metricIndex);
        params->pMetricValues[i] = CounterData::in(params->pCounterDataImage).evaluate(name, params->rangeIndex);
    }
    return NVPA_STATUS_SUCCESS;
}
