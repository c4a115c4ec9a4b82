#include "core/model/graph/replay.h"

#include <algorithm>
#include <limits>

namespace wg {
namespace {

// The vertices are the end of each work, and then the start and the return of each call.

constexpr std::uint32_t noVertex = UINT32_MAX;
constexpr double notYet = -std::numeric_limits<double>::infinity();

std::uint32_t endOf(std::int32_t work)
{
    return static_cast<std::uint32_t>(work); // Graph::none becomes noVertex.
}

std::uint32_t startOf(const Graph& graph, std::int32_t call)
{
    return call == Graph::none ? noVertex : static_cast<std::uint32_t>(std::ssize(graph.work) + 2 * std::int64_t{call});
}

std::int32_t callOf(const Graph& graph, std::uint32_t vertex)
{
    return static_cast<std::int32_t>((vertex - graph.work.size()) / 2);
}

/// Calls `onInput(vertex, delayNs, unexplainedNs)` for all that a vertex waits for, and returns its own time.
float visit(const Graph& graph, std::uint32_t vertex, const auto& onInput)
{
    const auto input = [&](std::uint32_t from, float delayNs = 0, float unexplainedNs = 0) {
        if (from != noVertex)
            onInput(from, delayNs, unexplainedNs);
    };
    if (vertex < graph.work.size()) {
        const Graph::Work& work = graph.work[vertex];
        for (const Graph::Edge& edge : graph.edgesOf(work))
            input(endOf(edge.from), edge.delayNs, edge.unexplainedNs);
        if (work.followsCall)
            input(startOf(graph, work.call), work.latencyNs, work.unexplainedNs);
        return work.durationNs;
    }
    const std::int32_t index = callOf(graph, vertex);
    const Graph::Call& call = graph.callAt(index);
    if (vertex == startOf(graph, index)) {
        input(call.previous == Graph::none ? noVertex : startOf(graph, call.previous) + 1);
        input(endOf(call.pollsFor));
        return call.beforeNs;
    }
    input(vertex - 1);
    input(endOf(call.waitsFor));
    input(endOf(call.roomFrom));
    input(endOf(call.waitsForRanks));
    return call.insideNs;
}

} // namespace

void sortVertices(Graph& graph)
{
    enum State : std::uint8_t { New, Entered, Done };
    std::vector<State> states(graph.work.size() + 2 * graph.calls.size(), New);
    auto order = std::make_shared<std::vector<std::uint32_t>>();
    order->reserve(states.size());
    std::vector<std::uint32_t> stack;
    for (std::uint32_t root = 0; root < states.size(); ++root) {
        for (stack.push_back(root); !stack.empty();) {
            const std::uint32_t vertex = stack.back();
            if (states[vertex] == New) {
                states[vertex] = Entered;
                visit(graph, vertex, [&](std::uint32_t from, float, float) {
                    if (states[from] == New)
                        stack.push_back(from);
                });
                continue;
            }
            if (states[vertex] == Entered)
                order->push_back(vertex);
            states[vertex] = Done;
            stack.pop_back();
        }
    }
    graph.order = std::move(order);
}

void keepRecordedDependencies(Graph& graph)
{
    for (Graph::Work& work : graph.work)
        work.unexplainedNs = 0;
    for (Graph::Edge& edge : graph.edges) {
        edge.unexplainedNs = 0;
        edge.from = edge.kind == Graph::EdgeKind::Contention ? Graph::none : edge.from;
    }
}

Replay::Replay(const Graph& graph)
    : m_graph(graph), m_timesNs(graph.order->size(), notYet), m_causes(graph.order->size(), noVertex), m_last(noVertex)
{
    for (const std::uint32_t vertex : *graph.order) {
        double readyNs = notYet;
        const float ownNs = visit(graph, vertex, [&](std::uint32_t from, float delayNs, float unexplainedNs) {
            if (const double timeNs = m_timesNs[from] + delayNs + unexplainedNs; timeNs > readyNs) {
                readyNs = timeNs;
                m_causes[vertex] = from;
            }
        });
        m_timesNs[vertex] = (readyNs == notYet ? 0 : readyNs) + ownNs;
    }
    m_beginNs = graph.leadIn.empty() ? 0 : notYet;
    for (const std::int32_t work : graph.leadIn)
        m_beginNs = std::max(m_beginNs, m_timesNs[endOf(work)]);
    m_endNs = m_beginNs;
    for (std::uint32_t vertex = 0; vertex < graph.work.size(); ++vertex) {
        if (graph.work[vertex].isCounted && m_timesNs[vertex] > m_endNs) {
            m_endNs = m_timesNs[vertex];
            m_last = vertex;
        }
    }
    m_endNs += graph.tailNs;
}

std::vector<Replay::Link> Replay::criticalPath() const
{
    using Kind = Link::Kind;
    std::vector<Link> path;
    double nowNs = m_endNs;
    // Where two links overlap, the later one keeps the time.
    const auto goBackTo = [&](double timeNs, Kind kind, std::int32_t index) {
        timeNs = std::max(timeNs, m_beginNs);
        if (timeNs < nowNs)
            path.push_back({kind, index, nowNs - timeNs});
        nowNs = std::min(nowNs, timeNs);
    };
    goBackTo(m_endNs - m_graph.tailNs, Kind::HostCode, Graph::none);
    for (std::uint32_t vertex = m_last; vertex != noVertex && nowNs > m_beginNs; vertex = m_causes[vertex]) {
        const std::uint32_t cause = m_causes[vertex];
        float latencyNs = 0;
        const float ownNs = visit(m_graph, vertex, [&](std::uint32_t from, float delayNs, float) {
            latencyNs = from == cause ? delayNs : latencyNs;
        });
        if (vertex >= m_graph.work.size()) {
            const std::int32_t call = callOf(m_graph, vertex);
            goBackTo(m_timesNs[vertex] - ownNs, vertex == startOf(m_graph, call) ? Kind::HostCode : Kind::Call, call);
            continue;
        }
        const auto work = static_cast<std::int32_t>(vertex);
        goBackTo(m_timesNs[vertex] - ownNs, Kind::Work, work);
        if (cause == noVertex)
            continue;
        // Less than a nanosecond is the rounding of the sum.
        if (nowNs - (m_timesNs[cause] + latencyNs) >= 1)
            goBackTo(m_timesNs[cause] + latencyNs, Kind::Unexplained, work);
        goBackTo(m_timesNs[cause], Kind::Latency, work);
    }
    goBackTo(m_beginNs, Kind::HostCode, Graph::none);
    return path;
}

} // namespace wg
