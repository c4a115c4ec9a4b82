#include "core/base/text.h"
#include "core/model/graph/observed_order.h"

#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

namespace wg {
namespace {

using EdgeKind = Graph::EdgeKind;
using Edges = std::vector<Graph::Edge>;

/// More than this many edges that travel together are joined into one.
constexpr std::size_t mostLooseEdges = 4;

/// Recorded times that contradict a wait by more than this show that it was not what it seems, as in a stream capture.
constexpr DurationNs largestSkewNs = 50 * microsecond;

/// One call, or work whose call is not in the trace, in the order in which the streams received them.
struct Submission {
    TimeNs timeNs = 0;
    std::int32_t call = Graph::none;
    std::vector<std::int32_t> work;
};

/// Goes through a process's calls as the driver did, and keeps for each stream what its next work must wait for.
class StreamLinker {
public:
    StreamLinker(GraphDraft& draft, const GraphDraft::Part& part)
        : m_draft(draft), m_run(draft.run), m_part(part), m_process(m_run[part.process]), m_observed(draft, part.work),
          m_keepsObservedOrder(!m_process.hasDependencies), m_launchesWait(m_run.asked("isolated"))
    {
        for (const std::int32_t index : part.work) {
            if (const EventType& type = m_run[draft.graph.workAt(index).type]; type.device.valid())
                m_devicesOf[type.stream].insert(type.device);
        }
    }

    void link()
    {
        for (const Submission& submission : submissions()) {
            const bool isGraph = !submission.work.empty() && typeOf(submission.work.front()).inGraph;
            const std::optional<std::uint32_t> named = streamArgument(submission.call);
            if (isGraph)
                submitGraph(submission.work, named);
            for (const std::int32_t work : isGraph ? std::span<const std::int32_t>() : submission.work)
                submit(work, named);
            if (submission.call != Graph::none)
                follow(submission.call, named);
        }
    }

private:
    struct Stream {
        Edges tail;               ///< Its last work, and the events that it has been told to wait for since.
        bool isUncertain = false; ///< It was told to wait for an event of which the record is not known.
        std::set<Stream*> blockingWithNewWork; ///< Of a legacy default stream.
    };

    const EventType& typeOf(std::int32_t work) const { return m_run[m_draft.graph.workAt(work).type]; }

    std::optional<std::uint32_t> streamArgument(std::int32_t call) const
    {
        if (call == Graph::none)
            return std::nullopt;
        const auto number = m_run.numberArgument(m_run[m_draft.graph.callAt(call).type], argument::stream);
        return number ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
    }

    std::vector<Submission> submissions() const
    {
        const Graph& graph = m_draft.graph;
        std::vector<Submission> all;
        for (std::int32_t call = m_part.firstCall; call < m_part.endCall; ++call)
            all.push_back({graph.callAt(call).recorded.begin, call});
        // Work without a call was submitted before it started, and before the next work on its stream was.
        std::map<std::pair<DeviceId, std::uint32_t>, TimeNs> nextOnStream;
        for (const std::int32_t index : std::views::reverse(m_part.work)) {
            const Graph::Work& work = graph.workAt(index);
            TimeNs& nextNs =
                nextOnStream.try_emplace({typeOf(index).device, typeOf(index).stream}, INT64_MAX).first->second;
            nextNs = work.call != Graph::none ? graph.callAt(work.call).recorded.begin
                                              : std::min(work.recorded.begin, nextNs - 1);
            if (work.call != Graph::none)
                all[static_cast<std::size_t>(work.call - m_part.firstCall)].work.push_back(index);
            else
                all.push_back({nextNs, Graph::none, {index}});
        }
        for (Submission& submission : all)
            std::ranges::reverse(submission.work);
        std::ranges::stable_sort(all, {}, &Submission::timeNs);
        return all;
    }

    /// CUPTI's stream numbers differ between the GPUs of a process. Where those of another tool do not, a call's
    /// stream cannot be told, and the observed order is kept.
    Stream& streamOf(std::uint32_t number, DeviceId device = {})
    {
        const bool isShared = m_devicesOf[number].size() > 1;
        m_keepsObservedOrder = m_keepsObservedOrder || (isShared && !device.valid());
        return m_streams[{number, isShared ? device : DeviceId()}];
    }

    static void addEdges(Edges& to, const Edges& from, EdgeKind kind)
    {
        for (const Graph::Edge& edge : from) {
            if (std::ranges::find(to, edge.from, &Graph::Edge::from) == to.end())
                to.push_back({edge.from, kind});
        }
    }

    std::int32_t joined(const Edges& edges)
    {
        std::vector<std::int32_t> work;
        for (const Graph::Edge& edge : edges)
            work.push_back(edge.from);
        return m_draft.join(work, EdgeKind::Event);
    }

    void wait(Stream& stream, const Edges& awaited, EdgeKind kind)
    {
        addEdges(stream.tail, awaited, kind);
        if (stream.tail.size() > mostLooseEdges)
            stream.tail = {{joined(stream.tail), kind}};
    }

    /// The stream, once it has been made to wait as the legacy default stream's rules demand of its next operation.
    Stream& ready(std::uint32_t number, DeviceId device = {})
    {
        Stream& stream = streamOf(number, device);
        if (const auto legacy = m_process.blockingStreams.find(number); legacy != m_process.blockingStreams.end()) {
            Stream& other = streamOf(legacy->second, device);
            if (other.blockingWithNewWork.insert(&stream).second)
                wait(stream, other.tail, EdgeKind::DefaultStream);
        }
        std::vector<Graph::Edge> blocking;
        for (const Stream* other : std::exchange(stream.blockingWithNewWork, {}))
            blocking.insert(blocking.end(), other->tail.begin(), other->tail.end());
        std::ranges::sort(blocking, {}, &Graph::Edge::from);
        wait(stream, blocking, EdgeKind::DefaultStream);
        return stream;
    }

    void start(std::int32_t work, const Edges& edges, bool isUncertain)
    {
        const TimeNs startNs = m_draft.graph.workAt(work).recorded.begin;
        for (const Graph::Edge& edge : edges) {
            if (edge.kind == EdgeKind::Stream || m_draft.endOf(edge.from) <= startNs + largestSkewNs)
                m_draft.edgesOf(work).push_back(edge);
        }
        if (const std::int32_t done = isUncertain || m_keepsObservedOrder ? m_observed.doneBefore(work) : Graph::none;
            done != Graph::none)
            addEdges(m_draft.edgesOf(work), {{done}}, EdgeKind::Observed);
        m_draft.graph.workAt(work).followsCall = m_draft.graph.workAt(work).call != Graph::none;
    }

    void noteSubmitted(std::int32_t work) { m_latestEndNs = std::max(m_latestEndNs, m_draft.endOf(work)); }

    void submit(std::int32_t work, std::optional<std::uint32_t> named)
    {
        const EventType& type = typeOf(work);
        Stream& stream = type.device.valid() ? ready(type.stream, type.device) : ready(named.value_or(0));
        start(work, stream.tail, std::exchange(stream.isUncertain, false));
        stream.tail = {{work, EdgeKind::Stream}};
        noteSubmitted(work);
    }

    /// A graph's nodes may run on streams of the driver's own. To the launching stream it is one operation.
    void submitGraph(const std::vector<std::int32_t>& nodes, std::optional<std::uint32_t> named)
    {
        Stream& stream = ready(named.value_or(typeOf(nodes.front()).stream), typeOf(nodes.front()).device);
        const bool isUncertain = std::exchange(stream.isUncertain, false) || !named;
        std::map<std::int64_t, std::int32_t> byNumber;
        for (const std::int32_t node : nodes) {
            if (const auto number = m_run.numberArgument(typeOf(node), argument::graphNode))
                byNumber[*number] = node;
        }
        ObservedOrder order(m_draft, nodes);
        std::set<std::int32_t> leaves(nodes.begin(), nodes.end());
        for (const std::int32_t node : nodes) {
            const Edges inner =
                byNumber.size() == nodes.size() ? edgesInGraph(node, byNumber) : edgesInOrder(node, order);
            if (inner.empty())
                start(node, stream.tail, isUncertain);
            else
                m_draft.edgesOf(node) = inner;
            for (const Graph::Edge& edge : inner)
                leaves.erase(edge.from);
            noteSubmitted(node);
        }
        const std::int32_t end = byNumber.size() == nodes.size() && !leaves.empty()
                                     ? m_draft.join(std::vector(leaves.begin(), leaves.end()), EdgeKind::GraphNode)
                                     : order.doneBy(TimeRange::all().end);
        stream.tail = {{end, EdgeKind::Stream}};
    }

    Edges edgesInGraph(std::int32_t node, const std::map<std::int64_t, std::int32_t>& byNumber) const
    {
        Edges edges;
        for (const Argument& each : m_run.argumentsOf(typeOf(node))) {
            if (const auto from = byNumber.find(each.number);
                from != byNumber.end() && m_run[each.name] == argument::afterNode)
                edges.push_back({from->second, EdgeKind::GraphNode});
        }
        return edges;
    }

    static Edges edgesInOrder(std::int32_t node, ObservedOrder& order)
    {
        const std::int32_t done = order.doneBefore(node);
        return done == Graph::none ? Edges() : Edges{{done, EdgeKind::GraphNode}};
    }

    /// What a call does besides submitting work.
    void follow(std::int32_t index, std::optional<std::uint32_t> named)
    {
        const Event& event = m_draft.eventOf(index);
        const CallKind kind = m_run[event.type].call;
        const auto record = m_records.find(event.awaitedCall());
        const bool isKnown = record != m_records.end();
        if (kind == CallKind::EventRecord && named) {
            m_records[event.correlation] = ready(*named).tail;
        } else if (kind == CallKind::StreamWait && !named) {
            m_keepsObservedOrder = true;
        } else if (kind == CallKind::StreamWait) {
            Stream& stream = ready(*named);
            wait(stream, isKnown ? record->second : Edges(), EdgeKind::Event);
            stream.isUncertain = stream.isUncertain || !isKnown;
        } else if (kind == CallKind::Sync && (named || isKnown) && !m_keepsObservedOrder) {
            const std::int32_t awaited = joined(isKnown ? record->second : ready(*named).tail);
            const bool fits = awaited == Graph::none || m_draft.endOf(awaited) <= event.endNs() + largestSkewNs;
            m_draft.graph.callAt(index).waitsFor = fits ? awaited : allDoneBy(event);
        } else {
            const std::int32_t awaited = awaitedBy(event, m_draft.graph.callAt(index).work);
            m_draft.graph.callAt(index).waitsFor = awaited;
        }
    }

    std::int32_t allDoneBy(const Event& call)
    {
        const bool tookAll = m_latestEndNs <= call.endNs() + largestSkewNs;
        return m_observed.doneBy(tookAll ? m_latestEndNs : call.endNs() + clockErrorNs);
    }

    std::int32_t awaitedBy(const Event& call, std::int32_t work)
    {
        const CallKind kind = m_run[call.type].call;
        const bool isAsync = contains(m_run[m_run[call.type].name], "Async");
        if (kind == CallKind::Sync || (kind == CallKind::Free && !isAsync) ||
            (m_launchesWait && (kind == CallKind::Launch || kind == CallKind::GraphLaunch)))
            return allDoneBy(call);
        if (kind != CallKind::Copy || work == Graph::none)
            return Graph::none;
        const EventType& type = typeOf(work);
        const bool isPageable = type.from == MemoryKind::Pageable || type.to == MemoryKind::Pageable;
        const bool mayBlock = isPageable || (!isAsync && type.transfer != TransferKind::DeviceToDevice);
        const bool didBlock =
            type.transfer == TransferKind::DeviceToHost || m_draft.graph.workAt(work).recorded.begin < call.endNs();
        return mayBlock && didBlock ? work : Graph::none;
    }

    GraphDraft& m_draft;
    const Run& m_run;
    const GraphDraft::Part& m_part;
    const Process& m_process;
    ObservedOrder m_observed;
    bool m_keepsObservedOrder;
    const bool m_launchesWait;
    std::map<std::uint32_t, std::set<DeviceId>> m_devicesOf;
    std::map<std::pair<std::uint32_t, DeviceId>, Stream> m_streams;
    std::unordered_map<std::uint32_t, Edges> m_records; ///< By the correlation id of the call.
    TimeNs m_latestEndNs = TimeRange::all().begin;      ///< Of all work submitted so far.
};

} // namespace

void linkStreams(GraphDraft& draft, const GraphDraft::Part& part)
{
    StreamLinker(draft, part).link();
}

} // namespace wg
