#include "core/model/job/rank_arrows.h"

#include "core/model/job/job_model.h"

namespace wg {
namespace {

/// The MPI call or kernel of a rank that starts at this time. A digest has none.
std::optional<Event> eventAt(const Run& run, const JobModel& job, Participant each, TimeNs startNs)
{
    const RankTime& rank = job.ranks[each.rank]->time;
    const bool isMpi = job.typeOf(each).isMpi;
    for (const Lane* lane : lanesByProcess(run)[rank.process.index()]) {
        if (isMpi ? lane->kind != LaneKind::Mpi : !lane->isGpu() || lane->device != rank.device)
            continue;
        for (const Row& row : lane->rows) {
            if (const auto event = row.lastBefore(startNs + 1); event && event->startNs == startNs)
                return event;
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<RankArrow> rankArrows(const Run& run, TimeRange range, std::size_t most)
{
    const JobModel& job = JobModel::of(run);
    const std::span meetings = job.meetingsEndingIn(range);
    std::vector<RankArrow> arrows;
    for (const Meeting& meeting : meetings.first(meetings.size() > most ? 0 : meetings.size())) {
        const std::span all = job.meetings.of(meeting);
        const bool isMessage = job.typeOf(all.front()).role != ExchangeRole::Collective;
        const Participant source =
            isMessage ? all.front()
                      : std::ranges::max(all, {}, [&](Participant each) { return job.exchangeOf(each).postedNs; });
        const TimeNs fromNs = job.exchangeOf(source).postedNs;
        const std::optional<Event> from = eventAt(run, job, source, fromNs);
        for (const Participant& each : all) {
            const TimeRange time = job.exchangeOf(each).range;
            const bool isTarget = each.rank != source.rank && time.end >= fromNs &&
                                  (isMessage || job.waitsNs[each.rank][each.exchange] > 0);
            if (const auto to = from && isTarget ? eventAt(run, job, each, time.begin) : std::nullopt)
                arrows.push_back({*from, *to, fromNs, time.end});
        }
        if (arrows.size() > most)
            return {};
    }
    return arrows;
}

} // namespace wg
