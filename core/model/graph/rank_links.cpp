#include "core/model/graph/graph_draft.h"
#include "core/model/job/job_model.h"

// The edges between ranks. A rank's arrival at a meeting is a vertex that takes no time, and whoever left the meeting
// after it waits for it.

namespace wg {
namespace {

/// The meetings that a graph can hold part of.
std::span<const Meeting> meetingsOf(const GraphDraft& draft, const JobModel& job)
{
    TimeRange time{TimeRange::all().end, TimeRange::all().begin};
    for (const Graph::Work& work : draft.graph.work)
        time = time.united(work.recorded);
    for (const Graph::Call& call : draft.graph.calls)
        time = time.united(call.recorded);
    return time.empty() ? std::span<const Meeting>() : job.meetingsEndingIn({time.begin, time.end + time.length()});
}

/// Replaces a kernel's start by a vertex of its own, which it returns.
std::int32_t splitArrival(GraphDraft& draft, std::int32_t kernel)
{
    const Graph::Work work = draft.graph.workAt(kernel);
    const std::int32_t arrival = draft.add({.arrivalOf = draft.run[draft.run[work.type].lane].process,
                                            .followsCall = work.followsCall,
                                            .call = work.call,
                                            .latencyNs = work.latencyNs,
                                            .unexplainedNs = work.unexplainedNs,
                                            .recorded = {work.recorded.begin, work.recorded.begin}});
    draft.edgesOf(arrival).swap(draft.edgesOf(kernel));
    draft.graph.workAt(kernel).followsCall = false;
    draft.edgesOf(kernel).push_back({arrival, Graph::EdgeKind::Stream});
    return arrival;
}

} // namespace

void linkCollectives(GraphDraft& draft)
{
    const JobModel& job = JobModel::of(draft.run);
    std::map<std::tuple<ProcessId, DeviceId, TimeNs, TimeNs>, std::int32_t> kernels;
    for (const GraphDraft::Part& part : draft.parts) {
        for (const std::int32_t index : part.work) {
            const Graph::Work& work = draft.graph.workAt(index);
            if (work.kernel.valid())
                kernels[{part.process, draft.run[work.type].device, work.recorded.begin, work.recorded.end}] = index;
        }
    }
    std::map<std::int32_t, std::int32_t> arrivalOf;
    for (const Meeting& meeting : meetingsOf(draft, job)) {
        std::vector<std::int32_t> members;
        for (const Participant& each : job.meetings.of(meeting)) {
            const RankTime& rank = job.ranks[each.rank]->time;
            const TimeRange range = job.exchangeOf(each).range;
            if (const auto found = kernels.find({rank.process, rank.device, range.begin, range.end});
                found != kernels.end())
                members.push_back(found->second);
        }
        for (const std::int32_t member : members.size() > 1 ? members : std::span<const std::int32_t>()) {
            if (!arrivalOf.contains(member))
                arrivalOf[member] = splitArrival(draft, member);
        }
        for (const std::int32_t member : members) {
            for (const std::int32_t other : members) {
                Graph::Work& work = draft.graph.workAt(member);
                const TimeNs arrivalNs = draft.graph.workAt(other).recorded.begin;
                if (other == member || arrivalNs > work.recorded.end)
                    continue;
                work.durationNs = std::min(work.durationNs, static_cast<float>(work.recorded.end - arrivalNs));
                draft.edgesOf(member).push_back({arrivalOf[other], Graph::EdgeKind::Collective});
            }
        }
    }
}

void linkMpiCalls(GraphDraft& draft)
{
    std::map<std::pair<ProcessId, TimeNs>, std::int32_t> calls;
    for (const GraphDraft::Part& part : draft.parts) {
        for (std::int32_t index = part.firstCall; index < part.endCall; ++index) {
            if (const Graph::Call& call = draft.graph.callAt(index); draft.run[call.type].kind == EventKind::Range)
                calls[{part.process, call.recorded.begin}] = index;
        }
    }
    if (calls.empty())
        return;
    const JobModel& job = JobModel::of(draft.run);
    const auto callAt = [&](Participant each, TimeNs timeNs) {
        const auto found = calls.find({job.ranks[each.rank]->time.process, timeNs});
        return found != calls.end() ? found->second : Graph::none;
    };
    std::map<std::int32_t, std::vector<Graph::Edge>> awaited; // By call.
    for (const Meeting& meeting : meetingsOf(draft, job)) {
        std::vector<std::pair<std::uint32_t, std::int32_t>> arrivals;
        for (const Participant& each : job.meetings.of(meeting)) {
            const TimeNs postedNs = job.exchangeOf(each).postedNs;
            if (const std::int32_t call = callAt(each, postedNs); call != Graph::none)
                arrivals.emplace_back(each.rank, draft.add({.arrivalOf = job.ranks[each.rank]->time.process,
                                                            .followsCall = true,
                                                            .call = call,
                                                            .recorded = {postedNs, postedNs}}));
        }
        for (const Participant& each : job.meetings.of(meeting)) {
            const TimeRange range = job.exchangeOf(each).range;
            const std::int32_t call = callAt(each, range.begin);
            // A send that did not wait was buffered, and would not wait for a later receiver either.
            const bool isBuffered =
                job.typeOf(each).role == ExchangeRole::Send && job.waitsNs[each.rank][each.exchange] <= 0;
            for (const auto& [rank, arrival] :
                 std::span(arrivals).first(call != Graph::none && !isBuffered ? arrivals.size() : 0)) {
                if (rank != each.rank && draft.endOf(arrival) <= range.end)
                    awaited[call].push_back({arrival, Graph::EdgeKind::Collective});
            }
        }
    }
    for (auto& [call, edges] : awaited) {
        const TimeNs lastNs =
            draft.endOf(std::ranges::max(edges, {}, [&](const auto& edge) { return draft.endOf(edge.from); }).from);
        const std::int32_t all = draft.add({.recorded = {lastNs, lastNs}});
        draft.edgesOf(all) = std::move(edges);
        draft.graph.callAt(call).waitsForRanks = all;
    }
}

} // namespace wg
