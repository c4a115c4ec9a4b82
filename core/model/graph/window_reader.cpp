#include "core/model/graph/graph_draft.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"

#include <set>
#include <unordered_map>

namespace wg {
namespace {

constexpr std::size_t mostWork = 300'000;
constexpr std::size_t mostCallsPerWork = 16;

/// A little more than a stream's queue holds.
constexpr std::size_t leadInWork = 1200;

/// When the busiest worker's last `leadInWork` before the window began.
TimeNs leadInStart(const Worker& worker, Window window)
{
    std::vector<TimeNs> starts;
    for (const Row* row : worker.rows) {
        const auto parts = row->partsNear({window.leadInFromNs, window.measured.begin});
        std::size_t taken = 0;
        for (auto part = parts.rbegin(); part != parts.rend() && taken < leadInWork; ++part) {
            const std::size_t first = part->block->firstStartingFrom(window.leadInFromNs);
            for (std::size_t i = part->block->firstStartingFrom(window.measured.begin); i > first && taken < leadInWork;
                 ++taken)
                starts.push_back(part->block->startNs(--i));
        }
    }
    std::ranges::sort(starts, std::greater());
    return starts.empty() ? window.measured.begin : starts[std::min(starts.size(), leadInWork) - 1];
}

/// Fills in what each work adds to the busy time, and the part of that in which nothing else runs.
void measureOverlap(std::span<Graph::Work> work)
{
    RunningUnion busy;
    RunningUnion shared;
    Graph::Work* owner = nullptr; // Of the work so far, the one that ends last.
    for (Graph::Work& each : work) {
        const TimeRange beside = shared.add({each.recorded.begin, std::min(each.recorded.end, busy.until)});
        if (owner)
            owner->aloneNs -= static_cast<float>(beside.length());
        owner = each.recorded.end > busy.until ? &each : owner;
        each.addedNs = each.aloneNs = static_cast<float>(busy.add(each.recorded).length());
    }
}

class PartReader {
public:
    PartReader(GraphDraft& draft, GraphDraft::Part& part) : m_draft(draft), m_run(draft.run), m_part(part) {}

    /// The first worker may shorten the window.
    void readWork(const Worker& worker, TimeNs fromNs, bool isMeasured)
    {
        Graph& graph = m_draft.graph;
        const std::size_t first = graph.work.size();
        for (MergedCursor at(worker.rows, fromNs); !at.atEnd() && at.startNs() < m_draft.measured.end; at.next()) {
            const Event event = at.event();
            if (event.startNs < fromNs)
                continue;
            if (graph.work.size() - first >= mostWork) {
                m_draft.measured.end = isMeasured ? event.startNs : m_draft.measured.end;
                break;
            }
            const bool isLeadIn = event.startNs < m_draft.measured.begin;
            m_part.work.push_back(m_draft.add({.type = event.type,
                                               .kernel = m_run[event.type].kernel,
                                               .isCounted = isMeasured && !isLeadIn,
                                               .durationNs = static_cast<float>(event.durationNs),
                                               .bytes = static_cast<float>(event.bytes),
                                               .recorded = event.range()},
                                              event.correlation));
            if (isMeasured && isLeadIn)
                graph.leadIn.push_back(m_part.work.back());
        }
        measureOverlap(std::span(graph.work).subspan(first));
    }

    /// The calls from the first launch of the work to the last, on the threads that give the GPU work or order it.
    void readCalls(std::span<const Row* const> rows)
    {
        m_part.firstCall = m_part.endCall = static_cast<std::int32_t>(m_draft.graph.calls.size());
        const TimeRange range = indexWork();
        std::vector<Event> calls;
        std::set<LaneId> lanes;
        std::size_t needed = 0;
        for (MergedCursor at(rows, range.begin);
             !at.atEnd() && at.startNs() <= range.end && calls.size() < mostCallsPerWork * (m_part.work.size() + 64);
             at.next()) {
            Event call = at.event();
            const EventType& type = m_run[call.type];
            if (type.kind == EventKind::Range) // An MPI call, whose number is no correlation id.
                call = {call.startNs, call.durationNs, call.type};
            if (type.call == CallKind::HostFunction) {
                m_hostFunctions.try_emplace(call.correlation, call);
                continue;
            }
            calls.push_back(call);
            const bool launches = m_firstWork.contains(call.correlation);
            if (launches || ordersWork(type.call) || type.call == CallKind::HostLaunch)
                lanes.insert(type.lane);
            needed = launches ? calls.size() : needed;
        }
        for (const Event& call : std::span(calls).first(needed)) {
            if (lanes.contains(callLaneOf(m_run, call.type)))
                addCall(call);
        }
        linkWorkToCalls();
    }

private:
    /// Returns the time in which the calls lie.
    TimeRange indexWork()
    {
        TimeRange range{TimeRange::all().end, TimeRange::all().begin};
        std::vector<std::uint32_t> ids;
        for (const std::int32_t index : m_part.work) {
            range = range.united(m_draft.graph.workAt(index).recorded);
            const std::uint32_t id = m_draft.correlations[static_cast<std::size_t>(index)];
            if (id != 0 && m_firstWork.try_emplace(id, index).second)
                ids.push_back(id);
        }
        // The first launches may have come before the trace began.
        std::ranges::sort(ids);
        const auto traced =
            std::ranges::partition_point(ids, [&](std::uint32_t id) { return !findCall(m_run, m_part.process, id); });
        for (const auto id : {ids.begin(), traced}) {
            if (const auto call = id == ids.end() ? std::nullopt : findCall(m_run, m_part.process, *id))
                range.begin = std::min(range.begin, call->startNs);
        }
        if (m_draft.graph.leadIn.empty())
            range.begin = std::min(range.begin, m_draft.measured.begin);
        return {range.begin, range.end + millisecond};
    }

    void addCall(const Event& event)
    {
        Graph::Call call{.type = event.type, .kind = m_run[event.type].call, .recorded = event.range()};
        const auto function = m_hostFunctions.find(event.correlation);
        if (call.kind == CallKind::HostLaunch && function != m_hostFunctions.end()) {
            const Event& ran = function->second;
            m_part.work.push_back(
                m_draft.add({.type = ran.type,
                             .isCounted = &m_part == m_draft.parts.data() && m_draft.measured.contains(ran.startNs),
                             .durationNs = static_cast<float>(ran.durationNs),
                             .recorded = ran.range()},
                            ran.correlation));
            if (&m_part == m_draft.parts.data() && ran.startNs < m_draft.measured.begin &&
                !m_draft.graph.leadIn.empty())
                m_draft.graph.leadIn.push_back(m_part.work.back());
            m_firstWork.try_emplace(ran.correlation, m_part.work.back());
        }
        const auto work = m_firstWork.find(event.correlation);
        if (work != m_firstWork.end() && m_callOf.try_emplace(event.correlation, m_part.endCall).second)
            call.work = work->second;
        m_draft.graph.calls.push_back(call);
        m_draft.callEvents.push_back(event);
        ++m_part.endCall;
    }

    void linkWorkToCalls()
    {
        Graph& graph = m_draft.graph;
        for (const std::int32_t index : m_part.work) {
            const auto call = m_callOf.find(m_draft.correlations[static_cast<std::size_t>(index)]);
            graph.workAt(index).call = call != m_callOf.end() ? call->second : Graph::none;
        }
        if (&m_part != m_draft.parts.data())
            return;
        std::int32_t lastOfLeadIn = Graph::none;
        for (const std::int32_t index : graph.leadIn)
            lastOfLeadIn = std::max(lastOfLeadIn, graph.workAt(index).call);
        for (std::int32_t call = lastOfLeadIn + 1; call < m_part.endCall; ++call)
            graph.callAt(call).isCounted = true;
    }

    GraphDraft& m_draft;
    const Run& m_run;
    GraphDraft::Part& m_part;
    std::unordered_map<std::uint32_t, std::int32_t> m_firstWork; ///< By correlation id, as the next two are.
    std::unordered_map<std::uint32_t, std::int32_t> m_callOf;
    std::unordered_map<std::uint32_t, Event> m_hostFunctions;
};

IntervalSet gapsBefore(const Graph& graph, std::span<const TimeNs> freshStarts)
{
    IntervalSet gaps;
    RunningUnion busy;
    for (const Graph::Work& work : graph.work) {
        if (busy.totalNs > 0 && std::ranges::binary_search(freshStarts, work.recorded.begin))
            gaps.append({busy.until, work.recorded.begin});
        busy.add(work.recorded);
    }
    return gaps;
}

} // namespace

LaneId callLaneOf(const Run& run, TypeId call)
{
    if (run[call].kind == EventKind::Call)
        return run[call].lane;
    const Lane* lane = laneOfThread(run, run[run[call].lane], LaneKind::Calls);
    return lane ? LaneId(static_cast<std::size_t>(lane - run.lanes.data())) : LaneId();
}

void readWindow(GraphDraft& draft, Window window, const GraphOptions& options)
{
    const Run& run = draft.run;
    const TimeNs fromNs = leadInStart(*options.workers.front(), window);
    draft.parts.reserve(options.workers.size()); // The readers refer to them.
    std::map<ProcessId, PartReader> readers;
    IntervalSet oneOffGaps;
    for (const Worker* worker : options.workers) {
        if (!readers.contains(worker->process))
            readers.try_emplace(worker->process, draft, draft.parts.emplace_back(GraphDraft::Part{worker->process}));
        const bool isFirst = worker == options.workers.front();
        readers.at(worker->process).readWork(*worker, fromNs, isFirst);
        if (isFirst)
            oneOffGaps = gapsBefore(draft.graph, options.freshStarts);
    }

    std::map<ProcessId, std::vector<const Row*>> callRows;
    for (const Lane& lane : run.lanes) {
        if ((lane.kind == LaneKind::Calls || lane.kind == LaneKind::Mpi) && !lane.rows.empty() &&
            readers.contains(lane.process))
            callRows[lane.process].push_back(lane.rows.data());
    }
    for (GraphDraft::Part& part : draft.parts) {
        readers.at(part.process).readCalls(callRows[part.process]);
        part.cuts = Coverage::of(run).gaps(part.process).unobserved.united(oneOffGaps);
    }
}

} // namespace wg
