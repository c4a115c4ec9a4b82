#include "core/analysis/ranks/rank_steps.h"

namespace wg {
namespace {

constexpr std::size_t partsWithoutSteps = 60;

void cutIntoColumns(const JobModel& job, std::size_t mostColumns, RankSteps& map)
{
    map.stepsInColumn = (job.steps.size() + mostColumns - 1) / mostColumns;
    for (std::size_t first = 0; first < job.steps.size(); first += map.stepsInColumn)
        map.columns.push_back(
            job.steps[first].united(job.steps[std::min(first + map.stepsInColumn, job.steps.size()) - 1]));
    if (!map.columns.empty() || job.meetings.list.empty())
        return;
    const auto rangeOf = [&](const Meeting& meeting) { return job.exchangeOf(job.meetings.of(meeting).front()).range; };
    const TimeRange all = rangeOf(job.meetings.list.front()).united(rangeOf(job.meetings.list.back()));
    const std::size_t count = std::min({partsWithoutSteps, mostColumns, job.meetings.list.size()});
    const DurationNs lengthNs = all.length() / static_cast<DurationNs>(count) + 1;
    for (TimeNs beginNs = all.begin; map.columns.size() < count; beginNs += lengthNs)
        map.columns.push_back({beginNs, beginNs + lengthNs});
}

} // namespace

RankSteps rankSteps(const JobModel& job, std::size_t mostColumns)
{
    RankSteps map{.ranks = job.ranks.size()};
    cutIntoColumns(job, mostColumns, map);
    map.cells.resize(map.ranks * map.columns.size());
    for (std::size_t r = 0; r < map.ranks; ++r) {
        const RankDigest& rank = *job.ranks[r];
        const std::span cells = std::span(map.cells).subspan(r * map.columns.size(), map.columns.size());
        const auto add = [&](float RankSteps::Cell::* part, TimeRange range, const IntervalSet& hidden) {
            for (auto at = std::ranges::upper_bound(map.columns, range.begin, {}, &TimeRange::end);
                 at != map.columns.end() && at->begin < range.end; ++at) {
                const TimeRange inside = range.intersected(*at);
                cells[static_cast<std::size_t>(at - map.columns.begin())].*part +=
                    static_cast<float>(inside.length() - hidden.lengthWithin(inside));
            }
        };
        for (std::size_t e = 0; e < rank.exchanges.size(); ++e) {
            if (const TimeNs beginNs = rank.exchanges[e].range.begin; job.waitsNs[r][e] > 0)
                add(&RankSteps::Cell::waitedNs, {beginNs, beginNs + job.waitsNs[r][e]}, rank.hidden);
        }
        for (const TimeRange range :
             job.stragglers.ranks[r] ? job.stragglers.ranks[r]->holdUps.ranges() : std::span<const TimeRange>())
            add(&RankSteps::Cell::causedNs, range, {});
    }
    return map;
}

} // namespace wg
