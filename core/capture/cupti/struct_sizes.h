#pragma once

#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <cstddef>

// CUPTI refuses a parameter struct that is larger than the one it knows, and its own size macros grow with the headers
// of the build. So each size ends at the last field that the struct had in its first version.

namespace wg {

template <class Parameters>
extern const std::size_t structSize;

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): it declares, and some fields are pointers
#define WG_ENDS_WITH(Parameters, field)                                                                                \
    template <>                                                                                                        \
    inline constexpr std::size_t structSize<Parameters> = offsetof(Parameters, field) + sizeof(Parameters::field)

WG_ENDS_WITH(CUpti_Device_GetChipName_Params, pChipName);
WG_ENDS_WITH(CUpti_GetCubinCrcParams, cubinCrc);
WG_ENDS_WITH(CUpti_PCSamplingConfigurationInfoParams, pPCSamplingConfigurationInfo);
WG_ENDS_WITH(CUpti_PCSamplingDisableParams, ctx);
WG_ENDS_WITH(CUpti_PCSamplingEnableParams, ctx);
WG_ENDS_WITH(CUpti_PCSamplingGetDataParams, pcSamplingData);
WG_ENDS_WITH(CUpti_PCSamplingGetNumStallReasonsParams, numStallReasons);
WG_ENDS_WITH(CUpti_PCSamplingGetStallReasonsParams, stallReasons);
WG_ENDS_WITH(CUpti_PCSamplingStartParams, ctx);
WG_ENDS_WITH(CUpti_PCSamplingStopParams, ctx);
WG_ENDS_WITH(CUpti_PmSampling_CounterDataImage_Initialize_Params, pCounterData);
WG_ENDS_WITH(CUpti_PmSampling_CounterData_GetSampleInfo_Params, endTimestamp);
WG_ENDS_WITH(CUpti_PmSampling_DecodeData_Params, overflow);
WG_ENDS_WITH(CUpti_PmSampling_Disable_Params, pPmSamplingObject);
WG_ENDS_WITH(CUpti_PmSampling_Enable_Params, pPmSamplingObject);
WG_ENDS_WITH(CUpti_PmSampling_GetCounterDataInfo_Params, numCompletedSamples);
WG_ENDS_WITH(CUpti_PmSampling_GetCounterDataSize_Params, counterDataSize);
WG_ENDS_WITH(CUpti_PmSampling_SetConfig_Params, triggerMode);
WG_ENDS_WITH(CUpti_PmSampling_Start_Params, pPmSamplingObject);
WG_ENDS_WITH(CUpti_PmSampling_Stop_Params, pPmSamplingObject);
WG_ENDS_WITH(CUpti_Profiler_BeginPass_Params, ctx);
WG_ENDS_WITH(CUpti_Profiler_BeginSession_Params, maxLaunchesPerPass);
WG_ENDS_WITH(CUpti_Profiler_CounterDataImageOptions, maxRangeNameLength);
WG_ENDS_WITH(CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params, counterDataScratchBufferSize);
WG_ENDS_WITH(CUpti_Profiler_CounterDataImage_CalculateSize_Params, counterDataImageSize);
WG_ENDS_WITH(CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params, pCounterDataScratchBuffer);
WG_ENDS_WITH(CUpti_Profiler_CounterDataImage_Initialize_Params, pCounterDataImage);
WG_ENDS_WITH(CUpti_Profiler_DisableProfiling_Params, ctx);
WG_ENDS_WITH(CUpti_Profiler_EnableProfiling_Params, ctx);
WG_ENDS_WITH(CUpti_Profiler_EndPass_Params, allPassesSubmitted);
WG_ENDS_WITH(CUpti_Profiler_EndSession_Params, ctx);
WG_ENDS_WITH(CUpti_Profiler_FlushCounterData_Params, numTraceBytesDropped);
WG_ENDS_WITH(CUpti_Profiler_GetCounterAvailability_Params, pCounterAvailabilityImage);
WG_ENDS_WITH(CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics);
WG_ENDS_WITH(CUpti_Profiler_Host_Deinitialize_Params, pHostObject);
WG_ENDS_WITH(CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues);
WG_ENDS_WITH(CUpti_Profiler_Host_GetBaseMetrics_Params, numMetrics);
WG_ENDS_WITH(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize);
WG_ENDS_WITH(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage);
WG_ENDS_WITH(CUpti_Profiler_Host_GetMetricProperties_Params, metricType);
WG_ENDS_WITH(CUpti_Profiler_Host_GetNumOfPasses_Params, numOfPasses);
WG_ENDS_WITH(CUpti_Profiler_Host_GetSupportedChips_Params, ppChipNames);
WG_ENDS_WITH(CUpti_Profiler_Host_Initialize_Params, pHostObject);
WG_ENDS_WITH(CUpti_Profiler_Initialize_Params, pPriv);
WG_ENDS_WITH(CUpti_Profiler_SetConfig_Params, targetNestingLevel);
WG_ENDS_WITH(CUpti_Profiler_UnsetConfig_Params, ctx);
WG_ENDS_WITH(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, pCounterData);
WG_ENDS_WITH(CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped);
WG_ENDS_WITH(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject);
WG_ENDS_WITH(CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject);
WG_ENDS_WITH(CUpti_RangeProfiler_GetCounterDataInfo_Params, numTotalRanges);
WG_ENDS_WITH(CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize);
WG_ENDS_WITH(CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel);
WG_ENDS_WITH(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject);
WG_ENDS_WITH(CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted);
WG_ENDS_WITH(CUpti_SassMetricsDisable_Params, numOfDroppedRecords);
WG_ENDS_WITH(CUpti_SassMetricsEnable_Params, enableLazyPatching);
WG_ENDS_WITH(CUpti_SassMetricsFlushData_Params, numOfInstances);
WG_ENDS_WITH(CUpti_SassMetricsGetDataProperties_Params, numOfInstances);
WG_ENDS_WITH(CUpti_SassMetricsSetConfig_Params, deviceIndex);
WG_ENDS_WITH(CUpti_SassMetricsUnsetConfig_Params, deviceIndex);
WG_ENDS_WITH(CUpti_SassMetrics_GetProperties_Params, metric);
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

#undef WG_ENDS_WITH

} // namespace wg
