#include "core/base/quantile.h"
#include "core/model/graph/observed_order.h"
#include "core/store/launch_links.h"

#include <utility>

namespace wg {
namespace {

/// With this much work queued, a launch blocks until there is room. It is for traces that do not record that.
constexpr std::size_t fullQueue = 500;

/// From a host function that wakes a thread of JAX's to that thread's next CUDA call, through Python.
constexpr float longestWakeNs = 2e6;

/// Threads that take turns get the lane of one of them, so that their calls form one chain. PyTorch's main thread hands
/// over to autograd's and waits for it. Other threads take turns if they feed one stream and their calls seldom
/// overlap.
std::map<LaneId, LaneId> findChains(const GraphDraft& draft, const GraphDraft::Part& part)
{
    const Run& run = draft.run;
    const std::span calls = std::span(draft.graph.calls).subspan(part.firstCall, part.endCall - part.firstCall);
    std::map<LaneId, std::size_t> counts;
    std::size_t overlapping = 0;
    RunningUnion inCalls;
    for (const Graph::Call& call : calls) {
        ++counts[callLaneOf(run, call.type)];
        overlapping += call.recorded.begin < inCalls.until ? 1 : 0;
        inCalls.add(call.recorded);
    }
    std::map<LaneId, LaneId> chains;
    const auto rootOf = [&](LaneId lane) {
        for (LaneId next = lane; (next = chains.try_emplace(lane, lane).first->second) != lane; lane = next)
            chains[lane] = chains.try_emplace(next, next).first->second;
        return lane;
    };
    const auto unite = [&](LaneId a, LaneId b) { chains[rootOf(a)] = rootOf(b); };
    const auto runsAutograd = [&](LaneId lane) { return run[part.process].runsAutograd(run[lane].number); };
    const auto caller = std::ranges::max_element(
        counts, {}, [&](const auto& entry) { return std::pair(!runsAutograd(entry.first), entry.second); });
    for (const auto& entry : counts) {
        if (runsAutograd(entry.first))
            unite(entry.first, caller->first);
    }
    std::map<std::uint32_t, LaneId> feeders;
    for (const Graph::Call& call : 20 * overlapping <= calls.size() ? calls : calls.first(0)) {
        const LaneId lane = run[call.type].lane;
        if (call.work != Graph::none)
            unite(lane, feeders.try_emplace(run[draft.graph.workAt(call.work).type].stream, lane).first->second);
    }
    for (const auto& entry : counts)
        chains[entry.first] = rootOf(entry.first);
    return chains;
}

/// PyTorch's traces do not say on which thread the queue was full.
IntervalSet fullQueueTimes(const GraphDraft& draft, const GraphDraft::Part& part, const Lane& thread)
{
    const TimeRange range{draft.eventOf(part.firstCall).startNs, draft.eventOf(part.endCall - 1).endNs()};
    std::vector<TimeRange> times;
    for (const Lane& owner :
         {Lane{.process = thread.process, .number = thread.number}, Lane{.process = thread.process}}) {
        const Lane* lane = laneOfThread(draft.run, owner, LaneKind::Setup);
        for (const Row& row : lane ? lane->rows : std::span<const Row>()) {
            row.forEach(range, [&](const Event& event) {
                if (draft.run[event.type].range == RangeKind::FullQueue)
                    times.push_back(event.range());
            });
        }
    }
    return IntervalSet(std::move(times));
}

class ThreadLinker {
public:
    ThreadLinker(GraphDraft& draft, const GraphDraft::Part& part)
        : m_draft(draft), m_graph(draft.graph), m_part(part), m_observed(draft, part.work),
          m_launched(static_cast<std::size_t>(part.endCall - part.firstCall))
    {
        for (const std::int32_t index : part.work) {
            const std::int32_t call = m_graph.workAt(index).call;
            if (draft.run[m_graph.workAt(index).type].call == CallKind::HostFunction)
                m_callbacks[draft.endOf(index)] = index;
            if (call == Graph::none) {
                ++m_submitted;
                continue;
            }
            Launched& launched = m_launched[static_cast<std::size_t>(call - part.firstCall)];
            ++launched.count;
            launched.last = later(launched.last, index);
        }
    }

    void link()
    {
        const std::map<LaneId, LaneId> chains = findChains(m_draft, m_part);
        std::map<LaneId, std::pair<std::int32_t, TimeNs>> lastOfChain;
        for (std::int32_t index = m_part.firstCall; index < m_part.endCall; ++index) {
            Graph::Call& call = m_graph.callAt(index);
            const LaneId lane = callLaneOf(m_draft.run, call.type);
            const auto [last, isFirst] = lastOfChain.try_emplace(chains.at(lane), Graph::none, m_draft.measured.begin);
            auto& [previous, lastEndNs] = last->second;
            call.previous = std::exchange(previous, index);
            call.beforeNs = m_part.between(lastEndNs, call.recorded.begin);
            TimeNs beginNs = call.recorded.begin;
            if (!isFirst) {
                call.beforeNs = std::max(call.beforeNs, 0.0F);
                findPoll(call, lastEndNs);
                beginNs = std::max(beginNs, std::min(lastEndNs, call.recorded.end));
            }
            if (call.waitsForRanks != Graph::none)
                beginNs = std::max(beginNs, m_draft.endOf(call.waitsForRanks));
            call.insideNs =
                m_part.between(call.waitsFor == Graph::none ? beginNs : std::max(beginNs, m_draft.endOf(call.waitsFor)),
                               call.recorded.end);
            lastEndNs = isFirst ? call.recorded.end : std::max(lastEndNs, call.recorded.end);
            if (call.waitsFor == Graph::none && m_draft.run[call.type].kind == EventKind::Call)
                findFullQueue(index, lane);

            const Launched& launched = m_launched[static_cast<std::size_t>(index - m_part.firstCall)];
            m_submitted += launched.count;
            m_latest = later(m_latest, launched.last);
        }
        timeBlockedCalls();
    }

private:
    struct Launched {
        std::size_t count = 0;
        std::int32_t last = Graph::none;
    };

    std::int32_t later(std::int32_t a, std::int32_t b) const
    {
        return a == Graph::none || (b != Graph::none && m_draft.endOf(b) >= m_draft.endOf(a)) ? b : a;
    }

    /// A host that resumes after a long silence, just as the GPU runs dry or a host function has run, was polling or
    /// waiting for that callback.
    void findPoll(Graph::Call& call, TimeNs lastEndNs) const
    {
        const auto resumesAfter = [&](std::int32_t work, float longestNs) {
            const float afterNs = m_part.between(m_draft.endOf(work), call.recorded.begin);
            if (afterNs < 0 || afterNs >= longestNs || m_draft.endOf(work) <= lastEndNs ||
                call.beforeNs <= std::max(longestNs, 4 * afterNs))
                return false;
            call.pollsFor = work;
            call.beforeNs = afterNs;
            return true;
        };
        if (m_latest == Graph::none || call.kind == CallKind::Sync || resumesAfter(m_latest, longestDispatchNs))
            return;
        if (const auto next = m_callbacks.upper_bound(call.recorded.begin); next != m_callbacks.begin())
            resumesAfter(std::prev(next)->second, longestWakeNs);
    }

    void findFullQueue(std::int32_t index, LaneId lane)
    {
        Graph::Call& call = m_graph.callAt(index);
        if (!m_fullQueues.contains(lane))
            m_fullQueues[lane] = fullQueueTimes(m_draft, m_part, m_draft.run[lane]);
        const IntervalSet& recorded = m_fullQueues[lane];
        const bool seemsFull = recorded.empty() && call.insideNs > launchLatencyNs &&
                               m_submitted > fullQueue + m_observed.countBy(call.recorded.begin);
        if (!seemsFull && recorded.lengthWithin(call.recorded) == 0) {
            m_unblockedNs[call.type].push_back(call.insideNs);
            return;
        }
        const std::int32_t room = m_observed.lastBy(call.recorded.end);
        if (room != Graph::none && m_graph.workAt(room).call < index)
            call.roomFrom = room;
        m_blocked.push_back(index);
    }

    /// A blocked call would take as long as those like it that found room.
    void timeBlockedCalls()
    {
        std::map<TypeId, float> usualNs;
        for (const auto& [type, times] : m_unblockedNs)
            usualNs[type] = quantile(times, 0.5);
        for (const std::int32_t index : m_blocked) {
            Graph::Call& call = m_graph.callAt(index);
            call.insideNs = std::min(call.insideNs, usualNs.try_emplace(call.type, launchLatencyNs).first->second);
        }
    }

    GraphDraft& m_draft;
    Graph& m_graph;
    const GraphDraft::Part& m_part;
    const ObservedOrder m_observed;
    std::vector<Launched> m_launched;           ///< By call.
    std::map<TimeNs, std::int32_t> m_callbacks; ///< Host functions, by their end.
    std::size_t m_submitted = 0;
    std::int32_t m_latest = Graph::none; ///< Of the work submitted so far, the one that ends last.
    std::map<LaneId, IntervalSet> m_fullQueues;
    std::map<TypeId, std::vector<float>> m_unblockedNs;
    std::vector<std::int32_t> m_blocked;
};

} // namespace

void linkThreads(GraphDraft& draft, const GraphDraft::Part& part)
{
    ThreadLinker(draft, part).link();
}

} // namespace wg
