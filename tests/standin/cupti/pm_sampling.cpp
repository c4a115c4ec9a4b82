#include "tests/standin/counters.h"
#include "tests/standin/cupti/cupti.h"

#include <cupti_pmsampling.h>

#include <algorithm>
#include <map>
#include <mutex>

using namespace standin;

struct CUpti_PmSampling_Object {
    std::uint32_t device = 0;
    std::uint64_t intervalNs = 0;
    std::uint64_t decodedUntilNs = 0;
    std::uint64_t stoppedNs = UINT64_MAX;
    bool decodedAny = false;
    std::multimap<std::uint64_t, std::uint64_t> kernelStartsByEnd;

    /// Times must not go back.
    bool isBusyAt(std::uint64_t timeNs)
    {
        kernelStartsByEnd.erase(kernelStartsByEnd.begin(), kernelStartsByEnd.upper_bound(timeNs));
        return std::any_of(kernelStartsByEnd.begin(), kernelStartsByEnd.end(),
                           [&](const auto& kernel) { return kernel.second <= timeNs; });
    }
};

namespace {

struct Samplers {
    std::mutex mutex;
    std::map<std::uint32_t, CUpti_PmSampling_Object> byDevice;
};

std::scoped_lock<std::mutex> lockSamplers()
{
    return std::scoped_lock(everlasting<Samplers>().mutex);
}

} // namespace

void standin::sampleThroughput(const Work& kernel)
{
    const auto lock = lockSamplers();
    auto& samplers = everlasting<Samplers>().byDevice;
    if (const auto found = samplers.find(kernel.context->device); found != samplers.end())
        found->second.kernelStartsByEnd.emplace(kernel.endNs(), kernel.startNs);
}

bool standin::isPmSampling()
{
    const auto lock = lockSamplers();
    return !everlasting<Samplers>().byDevice.empty();
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* params)
{
    if (const CUptiResult access = counterAccess(); access != CUPTI_SUCCESS)
        return access;
    const auto lock = lockSamplers();
    const auto device = static_cast<std::uint32_t>(params->deviceIndex);
    const auto [entry, isNew] = everlasting<Samplers>().byDevice.try_emplace(device, CUpti_PmSampling_Object{device});
    params->pPmSamplingObject = &entry->second;
    return isNew ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* params)
{
    const auto lock = lockSamplers();
    everlasting<Samplers>().byDevice.erase(std::uint32_t{params->pPmSamplingObject->device});
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params)
{
    if (constexpr std::size_t sizeIn126 = 60; params->structSize > sizeIn126)
        return CUPTI_ERROR_INVALID_PARAMETER;
    params->pPmSamplingObject->intervalNs = params->samplingInterval;
    return *params->pConfig == 1 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* params)
{
    params->pPmSamplingObject->decodedUntilNs = nowNs();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* params)
{
    params->pPmSamplingObject->stoppedNs = nowNs();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params)
{
    params->counterDataSize = sizeof(CounterData);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params* params)
{
    CounterData::in(params->pCounterData) = {.sampled = true};
    return CUPTI_SUCCESS;
}

/// The very first sample has no start.
CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* params)
{
    const auto lock = lockSamplers();
    CUpti_PmSampling_Object& sampler = *params->pPmSamplingObject;
    CounterData& data = CounterData::in(params->pCounterDataImage);
    const std::uint64_t untilNs = std::min(nowNs(), sampler.stoppedNs);
    for (std::uint64_t& at = sampler.decodedUntilNs;
         at + sampler.intervalNs <= untilNs && data.count < data.ranges.size(); at += sampler.intervalNs) {
        data.ranges.at(data.count++) = {sampler.decodedAny ? at : 0, at + sampler.intervalNs,
                                        sampler.isBusyAt(at + sampler.intervalNs / 2)};
        sampler.decodedAny = true;
    }
    params->overflow = hasFault("pm-overflow") ? 1 : 0;
    params->decodeStopReason = data.count == data.ranges.size() ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                                                : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params)
{
    const CounterData& data = CounterData::in(params->pCounterDataImage);
    params->numTotalSamples = data.ranges.size();
    params->numPopulatedSamples = data.count;
    params->numCompletedSamples = data.count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params* params)
{
    const CounterData::Range& range = CounterData::in(params->pCounterDataImage).ranges.at(params->sampleIndex);
    params->startTimestamp = range.startNs;
    params->endTimestamp = range.endNs;
    return CUPTI_SUCCESS;
}
