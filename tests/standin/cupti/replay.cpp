#include "tests/standin/counters.h"
#include "tests/standin/cupti/cupti.h"

#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>

#include <mutex>
#include <thread>

// Kernel replay, through the range profiler and through the older Profiler API. Each pass takes the kernel's time.
// Only the older one takes a pass at a time.

using namespace standin;

struct CUpti_RangeProfiler_Object {
    std::mutex mutex;
    CUcontext context = nullptr;
    bool enabled = false;
    bool running = false;
    std::size_t passes = 0;
    CounterData* data = nullptr;
    bool replays = true;
    bool inPass = false;
    std::size_t pass = 0;
    std::vector<std::string> names; ///< Of the first pass.
    std::size_t next = 0;
};

namespace {

using Profiler = CUpti_RangeProfiler_Object;

template <class Field>
CUptiResult set(Field Profiler::* field, Field value)
{
    auto& profiler = everlasting<Profiler>();
    const std::scoped_lock lock(profiler.mutex);
    if (!profiler.enabled)
        return CUPTI_ERROR_INVALID_OPERATION;
    profiler.*field = value;
    return CUPTI_SUCCESS;
}

CUptiResult enable(CUcontext context)
{
    if (const CUptiResult access = counterAccess(); access != CUPTI_SUCCESS)
        return access;
    auto& profiler = everlasting<Profiler>();
    const std::scoped_lock lock(profiler.mutex);
    if (profiler.enabled)
        return CUPTI_ERROR_INVALID_OPERATION;
    profiler.enabled = true;
    profiler.context = context;
    profiler.replays = true;
    profiler.pass = 0;
    profiler.names.clear();
    return CUPTI_SUCCESS;
}

CUptiResult clear(std::uint8_t* image)
{
    CounterData::in(image) = {};
    return CUPTI_SUCCESS;
}

} // namespace

void standin::checkMeasurable(const Work& kernel)
{
    if (kernel.function->name.starts_with("nccl") || kernel.cooperative || kernel.graph != 0)
        misuse(kernel.function->name + " was measured, which hangs it or leaves it out");
    if (isPcSampling(kernel.context))
        misuse("counters beside PC sampling silently end the samples");
}

bool standin::takePass(const Work& kernel)
{
    auto& profiler = everlasting<Profiler>();
    const std::scoped_lock lock(profiler.mutex);
    if (!profiler.running || profiler.replays || profiler.context != kernel.context)
        return false;
    checkMeasurable(kernel);
    if (!profiler.inPass || !isTracingSerially())
        misuse("a pass needs cuptiProfilerBeginPass, and would count the usual trace's own instructions");
    const std::string name = kernel.function->name + ' ' + std::to_string(kernel.grid[0]);
    if (profiler.pass == 0)
        profiler.names.push_back(name);
    if (profiler.next >= profiler.names.size() || profiler.names[profiler.next] != name)
        misuse(name + " was joined with the passes of another launch");
    if (!hasFault("no-ranges")) {
        CounterData::Range& range = profiler.data->ranges.at(profiler.next);
        if (profiler.pass == 0)
            range = {kernel.startNs, kernel.endNs(), true, 1200}; // As on an H100.;
        range.isPartial = profiler.pass + 1 < profiler.passes;
        profiler.data->count = profiler.names.size();
    }
    ++profiler.next;
    return true;
}

bool standin::replayKernel(const Work& kernel)
{
    auto& profiler = everlasting<Profiler>();
    std::unique_lock lock(profiler.mutex);
    if (!profiler.running || !profiler.replays || profiler.context != kernel.context)
        return false;
    checkMeasurable(kernel);
    const std::string& name = kernel.function->name;
    if (profiler.data->count > 0)
        misuse(name + " ran during the replay of another kernel");
    if (!hasFault("no-ranges"))
        profiler.data->ranges.at(profiler.data->count++) = {kernel.startNs, kernel.endNs(), true};
    const std::chrono::nanoseconds allPasses(kernel.durationNs * profiler.passes);
    lock.unlock();
    std::this_thread::sleep_for(name == "waits_for_host" ? std::chrono::hours(1) : allPasses);
    return true;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* params)
{
    params->pRangeProfilerObject = &everlasting<Profiler>();
    return enable(params->ctx);
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params* /*params*/)
{
    return set(&Profiler::enabled, false);
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params* params)
{
    params->counterDataSize = sizeof(CounterData);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params* params)
{
    return clear(params->pCounterData);
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* params)
{
    set<std::size_t>(&Profiler::passes, *params->pConfig);
    return set(&Profiler::data, &CounterData::in(params->pCounterDataImage));
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params* /*params*/)
{
    return set(&Profiler::running, true);
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* params)
{
    params->isAllPassSubmitted = 1;
    return set(&Profiler::running, false);
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params* /*params*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params* params)
{
    params->numTotalRanges = CounterData::in(params->pCounterDataImage).count;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerCounterDataImageCalculateSize(CUpti_Profiler_CounterDataImage_CalculateSize_Params* params)
{
    params->counterDataImageSize = sizeof(CounterData);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerCounterDataImageInitialize(CUpti_Profiler_CounterDataImage_Initialize_Params* params)
{
    return clear(params->pCounterDataImage);
}

CUptiResult cuptiProfilerCounterDataImageCalculateScratchBufferSize(
    CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params* params)
{
    params->counterDataScratchBufferSize = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerCounterDataImageInitializeScratchBuffer(
    CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params* /*params*/)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerBeginSession(CUpti_Profiler_BeginSession_Params* params)
{
    const CUptiResult result = enable(params->ctx);
    set(&Profiler::replays, params->replayMode == CUPTI_KernelReplay);
    return result == CUPTI_SUCCESS ? set(&Profiler::data, &CounterData::in(params->pCounterDataImage)) : result;
}

CUptiResult cuptiProfilerEndSession(CUpti_Profiler_EndSession_Params* /*params*/)
{
    return set(&Profiler::enabled, false);
}

CUptiResult cuptiProfilerSetConfig(CUpti_Profiler_SetConfig_Params* params)
{
    return set<std::size_t>(&Profiler::passes, *params->pConfig);
}

CUptiResult cuptiProfilerUnsetConfig(CUpti_Profiler_UnsetConfig_Params* /*params*/)
{
    return set<std::size_t>(&Profiler::passes, 0);
}

CUptiResult cuptiProfilerEnableProfiling(CUpti_Profiler_EnableProfiling_Params* /*params*/)
{
    return set(&Profiler::running, true);
}

CUptiResult cuptiProfilerDisableProfiling(CUpti_Profiler_DisableProfiling_Params* /*params*/)
{
    return set(&Profiler::running, false);
}

CUptiResult cuptiProfilerBeginPass(CUpti_Profiler_BeginPass_Params* /*params*/)
{
    set<std::size_t>(&Profiler::next, 0);
    return set(&Profiler::inPass, true);
}

CUptiResult cuptiProfilerEndPass(CUpti_Profiler_EndPass_Params* /*params*/)
{
    set(&Profiler::pass, everlasting<Profiler>().pass + 1);
    return set(&Profiler::inPass, false);
}

CUptiResult cuptiProfilerFlushCounterData(CUpti_Profiler_FlushCounterData_Params* /*params*/)
{
    return CUPTI_SUCCESS;
}
