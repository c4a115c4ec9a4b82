#include "core/analysis/ranks/rank_totals.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/base/name_pattern.h"
#include "core/base/text.h"
#include "core/format/names/communication.h"
#include "core/store/type_sums.h"

#include <cmath>
#include <unordered_map>

namespace wg {
namespace {

constexpr std::size_t mostActivitiesOfKind = 24;

using Totals = std::map<std::tuple<TotalKind, std::string, std::string, std::uint32_t>, RankTotal>;

RankTotal& totalOf(Totals& totals, TotalKind kind, const std::string& name, const FrameRecord& place = {})
{
    return totals.try_emplace({kind, name, place.file, place.line}, RankTotal{kind, name, place.file, place.line})
        .first->second;
}

std::vector<RankTotal> listOf(const Totals& totals)
{
    std::vector<RankTotal> list;
    for (const auto& entry : totals)
        list.push_back(entry.second);
    return list;
}

void forEachTotal(const Run& run, const Lane& lane, TimeRange range, const auto& visit)
{
    for (const Row& row : lane.rows)
        row.forEachTotal(range, [&](const TypeTotal& total) { visit(run[total.type], total); });
}

std::vector<RankTotal> mpiTotalsOfLanes(const Run& run, std::span<const Lane* const> lanes)
{
    Totals totals;
    for (const Lane* lane : lanes) {
        if (lane->kind != LaneKind::Mpi)
            continue;
        forEachTotal(run, *lane, TimeRange::all(), [&](const EventType& type, const TypeTotal& total) {
            if (run.numberArgument(type, argument::unfinished))
                return;
            RankTotal& sum = totalOf(totals, TotalKind::MpiCall, run[type.name]);
            sum.count += type.range == RangeKind::MpiCall ? total.count : 0;
            sum.bytes += total.bytes;
            accumulate(sum.totalNs, total.totalNs);
        });
    }
    return listOf(totals);
}

/// One run of a region.
struct Team {
    TypeId type;
    TimeRange time{TimeRange::all().end, TimeRange::all().begin};
    std::uint32_t threads = 0;
    DurationNs threadNs = 0;
    DurationNs waitNs = 0;
    std::vector<DurationNs>
        shortestWaitsNs; ///< By barrier. That of the thread that came last is the barrier's own cost.
};

std::vector<RankTotal> openMpTotalsOfLanes(const Run& run, std::span<const Lane* const> lanes)
{
    std::unordered_map<std::uint32_t, Team> teams;
    for (const Lane* lane : lanes) {
        if (lane->kind != LaneKind::OpenMp)
            continue;
        for (const Row& row : lane->rows) {
            std::pair<std::uint32_t, std::size_t> barrier; // The last region of this thread, and its barriers so far.
            row.forEach(TimeRange::all(), [&](const Event& event) {
                Team& team = teams[event.sequence()];
                if (run[event.type].range == RangeKind::OpenMpRegion) {
                    team.type = event.type;
                    team.time = team.time.united(event.range());
                    ++team.threads;
                    accumulate(team.threadNs, event.durationNs);
                    return;
                }
                barrier = {event.sequence(), barrier.first == event.sequence() ? barrier.second + 1 : 0};
                team.shortestWaitsNs.resize(std::max(team.shortestWaitsNs.size(), barrier.second + 1), INT64_MAX);
                team.shortestWaitsNs[barrier.second] = std::min(team.shortestWaitsNs[barrier.second], event.durationNs);
                accumulate(team.waitNs, event.durationNs);
            });
        }
    }
    Totals totals;
    std::map<TypeId, RankTotal*> byType;
    for (const auto& [number, team] : teams) {
        if (!team.type.valid())
            continue;
        RankTotal*& sum = byType[team.type];
        if (const EventType& type = run[team.type]; !sum) {
            sum = &totalOf(totals, TotalKind::OpenMpRegion, run[type.name],
                           type.stack.valid() ? run[run[type.stack].frame] : FrameRecord());
            sum->hasTasks = sum->hasTasks || run.numberArgument(type, argument::hasTasks);
        }
        DurationNs lastWaitsNs = 0;
        for (const DurationNs waitNs : team.shortestWaitsNs)
            accumulate(lastWaitsNs, waitNs);
        ++sum->count;
        sum->threads = std::max(sum->threads, team.threads);
        accumulate(sum->totalNs, team.time.length());
        accumulate(sum->threadNs, team.threadNs);
        accumulate(sum->waitNs, team.waitNs);
        accumulate(sum->imbalanceNs, std::max<DurationNs>(team.waitNs / team.threads - lastWaitsNs, 0));
    }
    return listOf(totals);
}

DurationNs inEachSecond(DurationNs partNs, DurationNs wholeNs)
{
    return std::llround(
        second * std::min(static_cast<double>(partNs) / static_cast<double>(std::max<DurationNs>(wholeNs, 1)), 1.0));
}

/// A thread's samples stand for all of its time. Those of the warm-up serve only if there are no others.
void addHostCode(const Run& run, const Lane& lane, TimeRange loop, TimeRange span, Totals& totals)
{
    std::map<FrameId, DurationNs> times;
    DurationNs sampledNs = 0;
    for (const TimeRange range : {loop, span}) {
        if (sampledNs > 0)
            break;
        forEachTotal(run, lane, range, [&](const EventType& type, const TypeTotal& total) {
            accumulate(times[innermostOwnLine(run, type.stack)], total.totalNs);
            accumulate(sampledNs, total.totalNs);
        });
    }
    times.erase(FrameId());
    for (const auto& [frame, timeNs] : times)
        totalOf(totals, TotalKind::HostCode, run[frame].function, run[frame]).totalNs +=
            inEachSecond(timeNs, sampledNs);
}

std::vector<RankTotal> storedTotals(const RankDigest& rank, const auto& isWanted)
{
    std::vector<RankTotal> totals;
    std::ranges::copy_if(rank.totals, std::back_inserter(totals), isWanted, &RankTotal::kind);
    return totals;
}

} // namespace

std::vector<RankTotal> callTotalsOf(const Run& run, const JobModel& job, std::size_t rank, TotalKind kind)
{
    const RankDigest& its = *job.ranks[rank];
    if (its.isStored)
        return storedTotals(its, [&](TotalKind each) { return each == kind; });
    if (rank > 0 && job.ranks[rank - 1]->time.process == its.time.process)
        return {};
    return (kind == TotalKind::MpiCall ? mpiTotalsOfLanes
                                       : openMpTotalsOfLanes)(run, lanesByProcess(run)[its.time.process.index()]);
}

std::vector<RankTotal> activitiesOf(const Run& run, const JobModel& job, std::size_t rank)
{
    const RankDigest& its = *job.ranks[rank];
    if (its.isStored)
        return storedTotals(its, [](TotalKind each) { return each >= TotalKind::Kernel; });
    const TimeRange loop = job.warmUpSteps < job.steps.size()
                               ? its.time.span.intersected(job.steps[job.warmUpSteps].united(job.steps.back()))
                               : its.time.span;
    Totals totals;
    for (const Lane* lane : lanesByProcess(run)[its.time.process.index()]) {
        if (lane->kind == LaneKind::HostSamples)
            addHostCode(run, *lane, loop, its.time.span, totals);
        if (lane->kind != LaneKind::Ranges && (!lane->isGpu() || lane->device != its.time.device))
            continue;
        forEachTotal(run, *lane, loop, [&](const EventType& type, const TypeTotal& total) {
            const std::string& name = run[type.name];
            if (type.kind == EventKind::Kernel ? !isCommunicationKernel(run[run[type.kernel].name])
                                               : type.kind == EventKind::Range && ncclFunctionOf(name).empty())
                (type.kernel.valid() ? totalOf(totals, TotalKind::Kernel, name)
                                     : totalOf(totals, TotalKind::Range, withoutNumbers(name)))
                    .totalNs += inEachSecond(total.totalNs, loop.length());
        });
    }
    std::vector<RankTotal> list = listOf(totals);
    std::ranges::stable_sort(list, std::greater(), &RankTotal::totalNs);
    std::map<TotalKind, std::size_t> counts;
    std::erase_if(list, [&](const RankTotal& total) { return ++counts[total.kind] > mostActivitiesOfKind; });
    return list;
}

} // namespace wg
