#include "core/base/quantile.h"
#include "core/model/graph/graph_draft.h"

#include <cmath>
#include <utility>

// A delay is the time from what a work waited for to its start. The graph gets the mean delay of each kind of work, and
// not the delay of each launch, so that a replay shows whether the edges explain the run.

namespace wg {
namespace {

using EdgeKind = Graph::EdgeKind;

/// A longer delay has a cause other than latency. Waking the driver's thread for a host function takes longer.
constexpr float longestDelayNs = 50'000;
constexpr float longestHostFunctionDelayNs = 1'000'000;

/// The driver stages pageable memory at no less than this, in bytes a nanosecond.
constexpr float slowestStagingRate = 1;

/// Work that is late by more than this, while another stream's runs, was kept waiting by it.
constexpr float shortestContentionNs = 10'000;

/// How far the two ways of being held up must lie apart to tell which it was.
constexpr float marginNs = 3000;

class Mean {
public:
    void add(float value)
    {
        m_sum += value;
        ++m_count;
    }
    float valueOr(float fallback) const { return m_count == 0 ? fallback : static_cast<float>(m_sum / m_count); }

private:
    double m_sum = 0;
    double m_count = 0;
};

/// How one work came to start.
struct Start {
    std::int32_t work = Graph::none;
    const GraphDraft::Part* part = nullptr;
    std::optional<float> gapNs;     ///< From the end of the last work that it waits for.
    std::optional<float> latencyNs; ///< From its submission.
    float submitNs = 0;             ///< From the start of its call to that.
    std::size_t lastEdge = 0;
};

class DelayMeter {
public:
    explicit DelayMeter(GraphDraft& draft) : m_draft(draft), m_graph(draft.graph), m_run(draft.run)
    {
        for (const GraphDraft::Part& part : draft.parts) {
            for (const std::int32_t work : part.work) {
                if (const DeviceId device = typeOf(work).device; device.valid())
                    m_byEnd[device].push_back(work);
            }
        }
        for (auto& [device, work] : m_byEnd) {
            std::ranges::stable_sort(work, {}, [&](std::int32_t each) { return draft.endOf(each); });
            linkCopyEngines(work);
        }
        for (const GraphDraft::Part& part : draft.parts) {
            for (const std::int32_t work : part.work)
                m_starts.push_back(startOf(work, part));
        }
    }

    void measure()
    {
        std::vector<float> onIdleGpu;
        for (const Start& start : m_starts) {
            if (start.latencyNs && start.gapNs.value_or(INFINITY) > shortestContentionNs)
                onIdleGpu.push_back(*start.latencyNs);
        }
        m_leastLatencyNs = onIdleGpu.empty() ? marginNs : std::min(quantile(onIdleGpu, 0.1), longestDelayNs);
        std::vector<bool> isUsual;
        for (const Start& start : m_starts)
            isUsual.push_back(sample(start));
        for (std::size_t i = 0; i < m_starts.size(); ++i) {
            assign(m_starts[i]);
            if (!isUsual[i] &&
                (m_graph.leadIn.empty() || m_graph.workAt(m_starts[i].work).recorded.begin >= m_draft.measured.begin))
                explain(m_starts[i]);
        }
    }

private:
    enum class After : std::uint8_t { SameStream, OtherStream, HostFunction, Launch };

    const EventType& typeOf(std::int32_t work) const { return m_run[m_graph.workAt(work).type]; }

    void linkCopyEngines(std::span<const std::int32_t> byEnd)
    {
        std::map<TransferKind, std::int32_t> last;
        for (const std::int32_t work : byEnd) {
            const EventType& type = typeOf(work);
            if (type.transfer != TransferKind::HostToDevice && type.transfer != TransferKind::DeviceToHost)
                continue;
            const std::int32_t before = std::exchange(last.try_emplace(type.transfer, Graph::none).first->second, work);
            if (before != Graph::none && typeOf(before).lane != type.lane && !type.inGraph &&
                m_draft.endOf(before) <= m_graph.workAt(work).recorded.begin)
                m_draft.edgesOf(work).push_back({before, EdgeKind::CopyEngine});
        }
    }

    Start startOf(std::int32_t index, const GraphDraft::Part& part) const
    {
        const Graph::Work& work = m_graph.workAt(index);
        Start start{index, &part};
        if (const auto& edges = m_draft.edgesOf(index); !edges.empty()) {
            const auto last =
                std::ranges::max_element(edges, {}, [&](const auto& edge) { return m_draft.endOf(edge.from); });
            start.lastEdge = static_cast<std::size_t>(last - edges.begin());
            start.gapNs = part.between(m_draft.endOf(last->from), work.recorded.begin);
        }
        if (work.followsCall) {
            const Graph::Call& call = m_graph.callAt(work.call);
            const float sinceCallNs = part.between(call.recorded.begin, work.recorded.begin);
            start.submitNs =
                call.waitsFor != Graph::none ? 0 : std::clamp(sinceCallNs, 0.0F, std::max(call.insideNs, 0.0F));
            start.latencyNs = sinceCallNs - start.submitNs;
        }
        return start;
    }

    /// Through joins, the work whose end a vertex stands for.
    std::int32_t lastWorkOf(std::int32_t vertex) const
    {
        while (!m_graph.workAt(vertex).type.valid())
            vertex = std::ranges::max_element(m_draft.edgesOf(vertex), {}, [&](const auto& edge) {
                         return m_draft.endOf(edge.from);
                     })->from;
        return vertex;
    }

    After after(std::int32_t work, const Graph::Edge& edge) const
    {
        const EventType& earlier = typeOf(lastWorkOf(edge.from));
        if (earlier.kind == EventKind::Call || typeOf(work).kind == EventKind::Call)
            return After::HostFunction;
        return earlier.stream == typeOf(work).stream ? After::SameStream : After::OtherStream;
    }

    /// The means for this type of work, and for all of its sort.
    std::pair<Mean&, Mean&> meansOf(std::int32_t work, After cause)
    {
        const Graph::Work& its = m_graph.workAt(work);
        const EventType& type = m_run[its.type];
        return {m_byType[{its.type, its.bytes > 0 ? std::ilogb(its.bytes) : 0, cause}],
                m_bySort[{type.kind, type.transfer, type.inGraph, cause}]};
    }

    bool wasQueued(const Start& start) const
    {
        return start.gapNs && (!start.latencyNs || *start.latencyNs - *start.gapNs > m_leastLatencyNs + marginNs);
    }

    /// Adds the delay to the means. Returns false if it is too long for that.
    bool sample(const Start& start)
    {
        if (!start.gapNs && !start.latencyNs)
            return true;
        const bool queued = wasQueued(start);
        const After cause = queued ? after(start.work, m_draft.edgesOf(start.work)[start.lastEdge]) : After::Launch;
        const float delayNs = queued ? *start.gapNs : *start.latencyNs;
        const EventType& type = typeOf(start.work);
        float longestNs =
            cause == After::HostFunction || type.kind == EventKind::Call ? longestHostFunctionDelayNs : longestDelayNs;
        if (type.from == MemoryKind::Pageable || type.to == MemoryKind::Pageable)
            longestNs += m_graph.workAt(start.work).bytes / slowestStagingRate;
        const float lateNs = queued ? delayNs : std::min(delayNs - m_leastLatencyNs, start.gapNs.value_or(INFINITY));
        if (delayNs > longestNs || (lateNs > shortestContentionNs && blockerOf(start.work, lateNs) != Graph::none))
            return false;
        if (queued ? delayNs >= 0 : start.gapNs.value_or(INFINITY) > marginNs) {
            const auto [ofType, ofSort] = meansOf(start.work, cause);
            ofType.add(delayNs);
            ofSort.add(delayNs);
        }
        return true;
    }

    float typical(std::int32_t work, After cause, float fallbackNs)
    {
        const auto [ofType, ofSort] = meansOf(work, cause);
        return ofType.valueOr(ofSort.valueOr(fallbackNs));
    }

    void assign(const Start& start)
    {
        Graph::Work& work = m_graph.workAt(start.work);
        work.latencyNs = start.submitNs + typical(start.work, After::Launch, m_leastLatencyNs);
        for (Graph::Edge& edge : m_draft.edgesOf(start.work)) {
            edge.delayNs = typical(start.work, after(start.work, edge), queuedGapNs);
            // A kernel may start before the last has ended. And an order that was only observed claims no delay.
            const float gapNs = start.part->between(m_draft.endOf(edge.from), work.recorded.begin);
            if (gapNs < 0 || edge.kind == EdgeKind::Observed || edge.kind == EdgeKind::CopyEngine)
                edge.delayNs = std::min(edge.delayNs, gapNs);
        }
    }

    /// The work on another stream of the same GPU whose end is nearest to this one's start, if it is within `lateNs`.
    std::int32_t blockerOf(std::int32_t work, float lateNs) const
    {
        constexpr std::ptrdiff_t neighbours = 8;
        const EventType& type = typeOf(work);
        if (!type.device.valid())
            return Graph::none;
        const TimeNs startNs = m_graph.workAt(work).recorded.begin;
        const std::vector<std::int32_t>& byEnd = m_byEnd.at(type.device);
        const std::ptrdiff_t middle =
            std::ranges::lower_bound(byEnd, startNs, {}, [&](std::int32_t each) { return m_draft.endOf(each); }) -
            byEnd.begin();
        std::int32_t nearest = Graph::none;
        for (auto i = std::max<std::ptrdiff_t>(middle - neighbours, 0);
             i < std::min(middle + neighbours, std::ssize(byEnd)); ++i) {
            const std::int32_t other = byEnd[static_cast<std::size_t>(i)];
            const auto apartNs = static_cast<float>(std::abs(m_draft.endOf(other) - startNs));
            // The branches of a graph may all be given the stream of its launch.
            const bool isBeside = typeOf(other).lane != type.lane || typeOf(other).stream != type.stream ||
                                  (type.inGraph && lateNs > longestDelayNs);
            if (isBeside && m_graph.workAt(other).recorded.begin < startNs && apartNs < lateNs - marginNs) {
                nearest = other;
                lateNs = apartNs + marginNs;
            }
        }
        return nearest;
    }

    void explain(const Start& start)
    {
        Graph::Work& work = m_graph.workAt(start.work);
        std::vector<Graph::Edge>& edges = m_draft.edgesOf(start.work);
        const float afterWorkNs = start.gapNs ? *start.gapNs - edges[start.lastEdge].delayNs : INFINITY;
        const float afterCallNs = start.latencyNs ? start.submitNs + *start.latencyNs - work.latencyNs : INFINITY;
        const float lateNs = std::min(afterWorkNs, afterCallNs);
        if (const std::int32_t blocker = blockerOf(start.work, lateNs); blocker != Graph::none)
            edges.push_back(
                {blocker, EdgeKind::Contention, start.part->between(m_draft.endOf(blocker), work.recorded.begin)});
        else
            (afterWorkNs < afterCallNs ? edges[start.lastEdge].unexplainedNs : work.unexplainedNs) =
                std::max(lateNs, 0.0F);
    }

    GraphDraft& m_draft;
    Graph& m_graph;
    const Run& m_run;
    std::map<DeviceId, std::vector<std::int32_t>> m_byEnd;
    std::vector<Start> m_starts;
    std::map<std::tuple<TypeId, int, After>, Mean> m_byType;
    std::map<std::tuple<EventKind, TransferKind, bool, After>, Mean> m_bySort;
    float m_leastLatencyNs = 0;
};

} // namespace

void measureDelays(GraphDraft& draft)
{
    DelayMeter(draft).measure();
}

} // namespace wg
