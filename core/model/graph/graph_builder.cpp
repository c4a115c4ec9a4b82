#include "core/base/name_pattern.h"
#include "core/model/graph/graph_draft.h"
#include "core/model/graph/replay.h"

namespace wg {
namespace {

/// Collectives of one name on different GPUs or processes that were all running at one moment.
std::vector<std::vector<std::int32_t>> groupCollectives(const GraphDraft& draft)
{
    const Run& run = draft.run;
    std::map<KernelId, bool> communicates;
    std::vector<std::int32_t> all;
    for (const GraphDraft::Part& part : draft.parts) {
        for (const std::int32_t index : part.work) {
            const KernelId kernel = draft.graph.workAt(index).kernel;
            const auto [known, isNew] = communicates.try_emplace(kernel);
            known->second = isNew ? kernel.valid() && isCommunicationKernel(run[run[kernel].name]) : known->second;
            if (known->second)
                all.push_back(index);
        }
    }
    std::ranges::sort(all, {}, [&](std::int32_t index) { return draft.graph.workAt(index).recorded.begin; });

    std::vector<std::vector<std::int32_t>> groups;
    std::vector<std::size_t> open;
    for (const std::int32_t index : all) {
        const Graph::Work& work = draft.graph.workAt(index);
        const Lane& lane = run[run[work.type].lane];
        std::erase_if(open, [&](std::size_t group) {
            return std::ranges::any_of(groups[group],
                                       [&](std::int32_t i) { return draft.endOf(i) <= work.recorded.begin; });
        });
        const auto isPeer = [&](std::int32_t member) {
            const EventType& type = run[draft.graph.workAt(member).type];
            return type.name == run[work.type].name &&
                   (run[type.lane].process != lane.process || type.device != lane.device);
        };
        auto group = std::ranges::find_if(open, [&](std::size_t i) { return std::ranges::all_of(groups[i], isPeer); });
        if (group == open.end()) {
            group = open.insert(group, groups.size());
            groups.emplace_back();
        }
        groups[*group].push_back(index);
    }
    std::erase_if(groups, [](const auto& group) { return group.size() < 2; });
    return groups;
}

void measureWindow(GraphDraft& draft, DeviceId device)
{
    Graph& graph = draft.graph;
    const GraphDraft::Part& part = draft.parts.front();
    TimeRange recorded{graph.leadIn.empty() ? draft.measured.begin : TimeRange::all().begin, TimeRange::all().begin};
    for (const std::int32_t work : graph.leadIn)
        recorded.begin = std::max(recorded.begin, draft.endOf(work));
    for (const Graph::Work& work : graph.work)
        recorded.end = std::max({recorded.end, recorded.begin, work.isCounted ? work.recorded.end : recorded.end});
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

void linkCollectives(GraphDraft& draft)
{
    for (const std::vector<std::int32_t>& group : groupCollectives(draft)) {
        std::vector<std::int32_t> arrivals;
        for (const std::int32_t member : group) {
            const Graph::Work work = draft.graph.workAt(member);
            arrivals.push_back(draft.add({.followsCall = work.followsCall,
                                          .call = work.call,
                                          .latencyNs = work.latencyNs,
                                          .unexplainedNs = work.unexplainedNs,
                                          .recorded = {work.recorded.begin, work.recorded.begin}}));
            draft.edgesOf(arrivals.back()).swap(draft.edgesOf(member));
        }
        const std::int32_t all = draft.join(arrivals, Graph::EdgeKind::Collective);
        for (const std::int32_t member : group) {
            Graph::Work& work = draft.graph.workAt(member);
            work.followsCall = false;
            work.durationNs = static_cast<float>(work.recorded.end - draft.endOf(all));
            draft.edgesOf(member).push_back({all, Graph::EdgeKind::Collective});
        }
    }
}

Graph buildGraph(const Run& run, Window window, const GraphOptions& options)
{
    GraphDraft draft{run, window.measured};
    readWindow(draft, window, options);
    for (const GraphDraft::Part& part : draft.parts) {
        linkStreams(draft, part);
        linkThreads(draft, part);
    }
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
