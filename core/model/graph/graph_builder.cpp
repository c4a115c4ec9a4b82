#include "core/model/graph/graph_draft.h"
#include "core/model/graph/replay.h"

namespace wg {
namespace {

void measureWindow(GraphDraft& draft, DeviceId device)
{
    Graph& graph = draft.graph;
    const GraphDraft::Part& part = draft.parts.front();
    TimeRange recorded{graph.leadIn.empty() ? draft.measured.begin : TimeRange::all().begin, TimeRange::all().begin};
    for (const std::int32_t work : graph.leadIn)
        recorded.begin = std::max(recorded.begin, draft.endOf(work));
    recorded.end = recorded.begin; // A window can be without work.
    for (const Graph::Work& work : graph.work)
        recorded.end = std::max(recorded.end, work.isCounted ? work.recorded.end : recorded.end);
    if (graph.leadIn.empty() && draft.measured.end > recorded.end) {
        graph.tailNs = part.between(recorded.end, draft.measured.end);
        recorded.end = draft.measured.end;
    }
    graph.recordedNs =
        static_cast<double>(recorded.length() - Coverage::of(draft.run).withoutWork(device, part.cuts, recorded));
}

} // namespace

std::int32_t GraphDraft::join(std::span<const std::int32_t> work, Graph::EdgeKind kind)
{
    if (work.size() < 2)
        return work.empty() ? Graph::none : work.front();
    const TimeNs endNs = endOf(*std::ranges::max_element(work, {}, [&](std::int32_t each) { return endOf(each); }));
    const std::int32_t joined = add({.recorded = {endNs, endNs}});
    for (const std::int32_t each : work)
        edgesOf(joined).push_back({each, kind});
    return joined;
}

Graph buildGraph(const Run& run, Window window, const GraphOptions& options)
{
    GraphDraft draft{run, window.measured};
    readWindow(draft, window, options);
    for (const GraphDraft::Part& part : draft.parts)
        linkStreams(draft, part);
    if (draft.parts.size() > 1)
        linkMpiCalls(draft);
    for (const GraphDraft::Part& part : draft.parts)
        linkThreads(draft, part);
    measureDelays(draft);
    if (options.workers.size() > 1)
        linkCollectives(draft);
    measureWindow(draft, options.workers.front()->device);

    Graph graph = std::move(draft.graph);
    for (std::size_t i = 0; i < graph.work.size(); ++i) {
        graph.work[i].firstEdge = static_cast<std::uint32_t>(graph.edges.size());
        graph.work[i].edgeCount = static_cast<std::uint32_t>(draft.edges[i].size());
        graph.edges.insert(graph.edges.end(), draft.edges[i].begin(), draft.edges[i].end());
    }
    sortVertices(graph);
    return graph;
}

} // namespace wg
