#include "tests/standin/driver/driver.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

using namespace standin;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    const cuStreamBeginCapture_v2_params parameters{stream, mode};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, &parameters);
    if (!stream)
        return call.end(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    {
        const std::scoped_lock lock(driverMutex());
        auto& graphs = everlasting<std::deque<CUgraph_st>>();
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
    *graph = stream->capture;
    for (CUstream_st& joined : createdStreams()) {
        if (joined.capture == *graph) {
            joined.capture = nullptr;
            joined.captureEnds.clear();
        }
    }
    const bool broken = std::exchange(stream->captureBroken, false);
    lock.unlock();
    return call.end(broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count)
{
    *count = graph->nodes.size();
    for (std::size_t i = 0; nodes && i < *count; ++i)
        nodes[i] = &graph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type)
{
    *type = node->work.function ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEMCPY;
    return CUDA_SUCCESS;
}

// The form of CUDA 12.0, whose name newer headers redefine.
#undef cuGraphGetEdges
extern "C" CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count)
{
    *count = 0;
    for (CUgraphNode_st& node : graph->nodes) {
        for (CUgraphNode earlier : node.after) {
            if (from) {
                from[*count] = earlier;
                to[*count] = &node;
            }
            ++*count;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags)
{
    const cuGraphInstantiateWithFlags_params parameters{executable, graph, flags};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters);
    *executable = reinterpret_cast<CUgraphExec>(graph);
    return call.end();
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    const cuGraphLaunch_params parameters{executable, stream};
    ApiCall call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters);
    const CUgraph_st& graph = *reinterpret_cast<CUgraph>(executable);
    std::unique_lock lock(driverMutex());
    const CUstream_st before = resolve(stream);
    lock.unlock();
    Work whole{.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
               .context = currentContext(),
               .stream = before.id,
               .graph = graph.id,
               .correlation = call.correlation(),
               .startNs = std::max(nowNs(), before.busyUntilNs)};
    std::map<const CUgraphNode_st*, std::uint64_t> endsNs;
    for (const CUgraphNode_st& node : graph.nodes) {
        CUstream_st branch = before;
        for (CUgraphNode earlier : node.after)
            branch.busyUntilNs = std::max(branch.busyUntilNs, endsNs[earlier]);
        Work work = node.work;
        work.graph = graph.id;
        work.graphNode = reinterpret_cast<std::uintptr_t>(&node);
        if (const CUresult result = submit(work, &branch, call); result != CUDA_SUCCESS)
            return call.end(result);
        endsNs[&node] = branch.busyUntilNs;
        const std::scoped_lock ordering(driverMutex());
        resolve(stream).busyUntilNs = std::max(resolve(stream).busyUntilNs, branch.busyUntilNs);
        whole.durationNs = resolve(stream).busyUntilNs - whole.startNs;
    }
    if (Tool* attached = tool()) {
        attached->submitted(whole);
        whole.kind = CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE;
        whole.startNs = whole.endNs();
        ++whole.graph;
        if (std::ranges::any_of(graph.nodes, [](const auto& n) {
                return n.work.function && n.work.function->name == "launches_graph";
            }))
            attached->submitted(whole);
    }
    return call.end();
}
