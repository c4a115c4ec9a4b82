#include "tests/standin/driver/driver.h"

#include <algorithm>
#include <deque>
#include <map>
#include <thread>
#include <utility>

using namespace standin;

namespace {

constexpr std::uint64_t launchLatencyNs = 3000;
constexpr std::uint64_t gapBetweenWorkNs = 800;
constexpr std::uint32_t defaultStreamId = 7;

struct Streams {
    std::map<CUcontext, CUstream_st> defaults;
    std::deque<CUstream_st> created;
};

/// The legacy default stream and the blocking streams wait for each other's earlier work.
std::uint64_t readyAt(const CUstream_st& queue)
{
    std::uint64_t timeNs = std::max(queue.busyUntilNs, queue.blocking ? resolve(nullptr).busyUntilNs : 0);
    for (const CUstream_st& other : createdStreams())
        timeNs = std::max(timeNs, other.blocking && queue.id == defaultStreamId ? other.busyUntilNs : 0);
    return timeNs;
}

/// Synchronising a context spoils every graph that is being captured.
CUresult finishContext()
{
    CUcontext context = currentContext();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    std::unique_lock lock(driverMutex());
    bool capturing = false;
    for (CUstream_st& stream : createdStreams()) {
        stream.captureBroken = stream.capture != nullptr;
        capturing = capturing || stream.captureBroken;
    }
    const std::uint64_t untilNs = context->busyUntilNs;
    lock.unlock();
    if (capturing)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    waitUntil(untilNs);
    return CUDA_SUCCESS;
}

} // namespace

CUstream_st& standin::resolve(CUstream stream)
{
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return *stream;
    return everlasting<Streams>().defaults.try_emplace(currentContext(), CUstream_st{defaultStreamId}).first->second;
}

void standin::waitUntil(std::uint64_t timeNs)
{
    for (std::uint64_t now = nowNs(); now < timeNs; now = nowNs())
        std::this_thread::sleep_for(std::chrono::nanoseconds(timeNs - now));
}

std::deque<CUstream_st>& standin::createdStreams()
{
    return everlasting<Streams>().created;
}

std::uint32_t standin::streamIdOf(CUstream stream)
{
    return stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD ? stream->id : defaultStreamId;
}

CUresult standin::submit(Work work, CUstream stream, const ApiCall& call)
{
    work.context = currentContext();
    if (!work.context)
        return CUDA_ERROR_INVALID_CONTEXT;
    {
        std::unique_lock lock(driverMutex());
        CUstream_st& queue = resolve(stream);
        if (queue.capture) {
            queue.captureEnds = {&queue.capture->nodes.emplace_back(CUgraphNode_st{work, queue.captureEnds})};
            CUpti_GraphData created{.graph = queue.capture, .node = queue.captureEnds.front()};
            lock.unlock();
            notifyResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, work.context, &created);
            return CUDA_SUCCESS;
        }
        work.stream = queue.id;
        work.greenSms = queue.greenSms;
        work.correlation = call.correlation();
        work.startNs = std::max(nowNs() + launchLatencyNs, readyAt(queue) + gapBetweenWorkNs);
        queue.busyUntilNs = work.endNs();
        work.context->busyUntilNs = std::max(work.context->busyUntilNs.load(), work.endNs());
    }
    if (Tool* attached = tool())
        attached->submitted(work);
    return CUDA_SUCCESS;
}

CUresult standin::finish(CUstream stream)
{
    std::unique_lock lock(driverMutex());
    const std::uint64_t untilNs = resolve(stream).busyUntilNs;
    lock.unlock();
    waitUntil(untilNs);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize()
{
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize);
    return call.end(finishContext());
}

CUresult cuStreamSynchronize(CUstream stream)
{
    const cuStreamSynchronize_params parameters{stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, &parameters);
    return call.end(finish(stream));
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags)
{
    const cuStreamCreate_params parameters{stream, flags};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamCreate, &parameters);
    {
        const std::scoped_lock lock(driverMutex());
        *stream = &createdStreams().emplace_back(
            CUstream_st{.id = defaultStreamId + 6 + static_cast<std::uint32_t>(createdStreams().size()),
                        .blocking = (flags & CU_STREAM_NON_BLOCKING) == 0});
    }
    return call.end();
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/)
{
    const std::scoped_lock lock(driverMutex());
    *event = &everlasting<std::deque<CUevent_st>>().emplace_back();
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent /*event*/)
{
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    return nowNs() >= event->stream.busyUntilNs ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    const std::scoped_lock lock(driverMutex());
    for (CUstream_st& stream : createdStreams())
        stream.captureBroken = stream.capture != nullptr;
    event->stream.busyUntilNs = context->busyUntilNs;
    return CUDA_SUCCESS;
}

void standinLimitSms(CUstream stream, unsigned count)
{
    const std::scoped_lock lock(driverMutex());
    resolve(stream).greenSms = count;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    const cuEventRecord_params parameters{event, stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuEventRecord, &parameters);
    {
        const std::scoped_lock lock(driverMutex());
        event->stream = resolve(stream);
    }
    return call.end();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    const cuStreamWaitEvent_params parameters{stream, event, flags};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamWaitEvent, &parameters);
    {
        const std::scoped_lock lock(driverMutex());
        CUstream_st& queue = resolve(stream);
        queue.busyUntilNs = std::max(queue.busyUntilNs, event->stream.busyUntilNs);
        if (event->stream.capture)
            queue.capture = event->stream.capture;
        std::ranges::copy(event->stream.captureEnds, std::back_inserter(queue.captureEnds));
    }
    return call.end();
}

CUresult cuEventSynchronize(CUevent event)
{
    const cuEventSynchronize_params parameters{event};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, &parameters);
    waitUntil(event->stream.busyUntilNs);
    return call.end();
}

/// The function runs on another thread. The call waits for it, since later work must know when it may start.
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data)
{
    cuLaunchHostFunc_params parameters{stream, function, data}; // NOLINT(misc-const-correctness): a tool may change it
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuLaunchHostFunc, &parameters);
    const CUresult result = call.end();
    finish(stream);
    std::thread(parameters.fn, parameters.userData).join();
    return result;
}
