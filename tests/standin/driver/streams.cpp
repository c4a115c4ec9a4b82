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
    std::deque<CUgraph_st> graphs;
};

/// Needs the driver's lock.
CUstream_st& resolve(CUstream stream)
{
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        return *stream;
    return everlasting<Streams>().defaults.try_emplace(currentContext(), CUstream_st{defaultStreamId}).first->second;
}

void waitUntil(std::uint64_t timeNs)
{
    for (std::uint64_t now = nowNs(); now < timeNs; now = nowNs())
        std::this_thread::sleep_for(std::chrono::nanoseconds(timeNs - now));
}

/// Synchronising a context spoils every graph that is being captured.
CUresult finishContext()
{
    CUcontext context = currentContext();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    std::unique_lock lock(driverMutex());
    bool capturing = false;
    for (CUstream_st& stream : everlasting<Streams>().created) {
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

CUresult standin::submit(Work work, CUstream stream, const ApiCall& call)
{
    work.context = currentContext();
    if (!work.context)
        return CUDA_ERROR_INVALID_CONTEXT;
    {
        const std::scoped_lock lock(driverMutex());
        CUstream_st& queue = resolve(stream);
        if (queue.capture) {
            queue.capture->nodes.push_back(work);
            return CUDA_SUCCESS;
        }
        work.stream = queue.id;
        work.correlation = call.correlation();
        work.startNs = std::max(nowNs() + launchLatencyNs, queue.busyUntilNs + gapBetweenWorkNs);
        queue.busyUntilNs = work.endNs();
        work.context->busyUntilNs = std::max(work.context->busyUntilNs, work.endNs());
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
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize);
    return call.end(finish(stream));
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/)
{
    const std::scoped_lock lock(driverMutex());
    auto& created = everlasting<Streams>().created;
    *stream = &created.emplace_back(CUstream_st{defaultStreamId + 6 + static_cast<std::uint32_t>(created.size())});
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    const cuStreamBeginCapture_v2_params parameters{stream, mode};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, &parameters);
    if (!stream)
        return call.end(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    {
        const std::scoped_lock lock(driverMutex());
        auto& graphs = everlasting<Streams>().graphs;
        stream->capture = &graphs.emplace_back(CUgraph_st{static_cast<std::uint32_t>(graphs.size()) + 1});
    }
    return call.end();
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status)
{
    const std::scoped_lock lock(driverMutex());
    *status = resolve(stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph)
{
    const cuStreamEndCapture_params parameters{stream, graph};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, &parameters);
    std::unique_lock lock(driverMutex());
    *graph = std::exchange(stream->capture, nullptr);
    const bool broken = std::exchange(stream->captureBroken, false);
    lock.unlock();
    return call.end(broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/)
{
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags);
    *executable = reinterpret_cast<CUgraphExec>(graph);
    return call.end();
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    const cuGraphLaunch_params parameters{executable, stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters);
    const CUgraph_st& graph = *reinterpret_cast<CUgraph>(executable);
    for (Work node : graph.nodes) {
        node.graph = graph.id;
        if (const CUresult result = submit(node, stream, call); result != CUDA_SUCCESS)
            return call.end(result);
    }
    return call.end();
}
