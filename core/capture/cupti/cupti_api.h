#pragma once

#include "core/base/result.h"
#include "core/capture/cupti/cupti_version.h"
#include "core/capture/cupti/struct_sizes.h"
#include "core/format/names/cupti_release.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#include <string>

// clang-format off
/// In every CUPTI from 12.0 on.
#define WG_CUPTI_REQUIRED(X) \
    X(cuptiGetVersion) X(cuptiGetResultString) X(cuptiGetTimestamp) X(cuptiSetThreadIdType) X(cuptiGetDeviceId) \
    X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiEnableCallback) X(cuptiGetCallbackName) X(cuptiGetCubinCrc) \
    X(cuptiFinalize) \
    X(cuptiActivityRegisterCallbacks) X(cuptiActivityEnable) X(cuptiActivityDisable) X(cuptiActivityFlushAll) \
    X(cuptiActivityGetNextRecord) X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiPCSamplingEnable) X(cuptiPCSamplingDisable) X(cuptiPCSamplingGetData) \
    X(cuptiPCSamplingStart) X(cuptiPCSamplingStop) \
    X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiPCSamplingGetConfigurationAttribute) \
    X(cuptiPCSamplingGetNumStallReasons) X(cuptiPCSamplingGetStallReasons)

/// Null where the library lacks them.
#define WG_CUPTI_OPTIONAL(X) \
    X(cuptiActivityEnableRuntimeApi) X(cuptiActivityEnableDriverApi) X(cuptiGetGraphNodeId) \
    X(cuptiActivityFlushPeriod) X(cuptiGetStreamIdEx) X(cuptiActivityEnableDeviceGraph) \
    X(cuptiActivityConfigureUnifiedMemoryCounter) \
    X(cuptiProfilerInitialize) X(cuptiDeviceGetChipName) X(cuptiProfilerGetCounterAvailability) \
    X(cuptiProfilerHostInitialize) X(cuptiProfilerHostDeinitialize) X(cuptiProfilerHostGetSupportedChips) \
    X(cuptiProfilerHostGetBaseMetrics) X(cuptiProfilerHostGetMetricProperties) \
    X(cuptiProfilerHostConfigAddMetrics) X(cuptiProfilerHostGetConfigImageSize) X(cuptiProfilerHostGetConfigImage) \
    X(cuptiProfilerHostGetNumOfPasses) X(cuptiProfilerHostEvaluateToGpuValues) \
    X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerGetCounterDataSize) \
    X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) \
    X(cuptiRangeProfilerStop) X(cuptiRangeProfilerDecodeData) X(cuptiRangeProfilerGetCounterDataInfo) \
    X(cuptiProfilerBeginSession) X(cuptiProfilerEndSession) X(cuptiProfilerSetConfig) X(cuptiProfilerUnsetConfig) \
    X(cuptiProfilerEnableProfiling) X(cuptiProfilerDisableProfiling) X(cuptiProfilerCounterDataImageCalculateSize) \
    X(cuptiProfilerCounterDataImageInitialize) X(cuptiProfilerCounterDataImageCalculateScratchBufferSize) \
    X(cuptiProfilerCounterDataImageInitializeScratchBuffer) \
    X(cuptiProfilerBeginPass) X(cuptiProfilerEndPass) X(cuptiProfilerFlushCounterData) \
    X(cuptiSassMetricsGetProperties) X(cuptiSassMetricsSetConfig) X(cuptiSassMetricsEnable) \
    X(cuptiSassMetricsUnsetConfig) X(cuptiSassMetricsDisable) X(cuptiSassMetricsGetDataProperties) X(cuptiSassMetricsFlushData) \
    X(cuptiPmSamplingEnable) X(cuptiPmSamplingDisable) X(cuptiPmSamplingSetConfig) X(cuptiPmSamplingStart) \
    X(cuptiPmSamplingStop) X(cuptiPmSamplingDecodeData) X(cuptiPmSamplingGetCounterDataSize) \
    X(cuptiPmSamplingCounterDataImageInitialize) X(cuptiPmSamplingGetCounterDataInfo) \
    X(cuptiPmSamplingCounterDataGetSampleInfo)
// clang-format on

namespace wg {

/// The one seam to CUPTI: its functions, from a library chosen at run time.
struct Cupti : CuptiVersion {
#define WG_DECLARE(name) decltype(&::name) name = nullptr; // NOLINT(bugprone-macro-parentheses): declares a member
    WG_CUPTI_REQUIRED(WG_DECLARE)
    WG_CUPTI_OPTIONAL(WG_DECLARE)
#undef WG_DECLARE

    std::string path;

    /// Samples and counters need the nvperf library too, which takes 100 MB of the process's memory.
    enum class Use { Trace, Counters };
    static Result<Cupti> load(const std::string& path, Use use = Use::Counters);

    /// Success, or an error that says what the result means and how to put it right.
    Status check(CUptiResult result, const char* action) const;
};

} // namespace wg
