#include "tests/standin/counters.h"
#include "tests/standin/cupti/cupti.h"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

// A config image is one byte: the number of passes.

using namespace standin;

struct CUpti_Profiler_Host_Object {
    std::string chip;
    std::size_t passes = 0;
};

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*params*/)
{
    return hasFault("denied") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* params)
{
    params->counterAvailabilityImageSize = 1;
    return params->pCounterAvailabilityImage && hasFault("busy") ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params)
{
    params->pChipName = "GH100";
    return params->deviceIndex < gpuCount() ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_DEVICE;
}

CUptiResult cuptiProfilerHostGetSupportedChips(CUpti_Profiler_Host_GetSupportedChips_Params* params)
{
    static constexpr std::array chips{"TU102", "GH100"};
    params->ppChipNames = chips.data();
    params->numChips = chips.size();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* params)
{
    params->pHostObject = new CUpti_Profiler_Host_Object{params->pChipName};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* params)
{
    delete params->pHostObject;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetBaseMetrics(CUpti_Profiler_Host_GetBaseMetrics_Params* params)
{
    static std::array counters{"dram__bytes", "gpu__time_duration", "sm__cycles_active"};
    params->ppMetricNames = counters.data();
    params->numMetrics = params->metricType == CUPTI_METRIC_TYPE_COUNTER ? counters.size() : 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetMetricProperties(CUpti_Profiler_Host_GetMetricProperties_Params* params)
{
    const std::string_view name = params->pMetricName;
    params->pDescription = "a metric of the stand-in";
    params->pDimUnit = name.find(".pct") != std::string_view::npos ? "percent" : "nanosecond";
    params->metricType = CUPTI_METRIC_TYPE_COUNTER;
    return chipHas(params->pHostObject->chip, name) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* params)
{
    for (std::size_t i = 0; i < params->numMetrics; ++i) {
        if (!chipHas(params->pHostObject->chip, params->ppMetricNames[i]))
            return CUPTI_ERROR_INVALID_METRIC_NAME;
    }
    params->pHostObject->passes += passesFor(params->numMetrics);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* params)
{
    params->configImageSize = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* params)
{
    *params->pConfigImage = static_cast<std::uint8_t>(params->pHostObject->passes);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* params)
{
    params->numOfPasses = *params->pConfigImage;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* params)
{
    const CounterData& data = CounterData::in(params->pCounterDataImage);
    if (params->rangeIndex >= data.count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (std::size_t i = 0; i < params->numMetrics; ++i)
        params->pMetricValues[i] = data.evaluate(params->ppMetricNames[i], params->rangeIndex);
    return CUPTI_SUCCESS;
}
