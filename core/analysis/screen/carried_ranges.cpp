#include "core/analysis/screen/carried_ranges.h"

#include "core/model/model.h"
#include "core/store/intake/lane_builder.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr std::size_t mostLaunches = 200'000;

bool isPlannedLane(const Run& run, const Lane& lane)
{
    return (lane.kind == LaneKind::Operators || lane.kind == LaneKind::Modules) && run.isPlanned("operators") &&
           run.isPlanned("stacks");
}

/// In the order of their launches.
std::vector<Event> workIn(const Worker& worker, TimeRange range)
{
    std::vector<Event> work;
    for (MergedCursor at(worker.rows, range.begin);
         !at.atEnd() && at.startNs() < range.end && work.size() < mostLaunches; at.next())
        work.push_back(at.event());
    std::ranges::stable_sort(work, {}, &Event::correlation);
    return work;
}

void repeat(ProjectedLane& lane, const std::vector<Event>& model, const std::vector<std::vector<Event>>& steps)
{
    std::map<TimeNs, std::size_t> startsAt;
    std::map<TimeNs, std::size_t> endsAt;
    for (std::size_t i = 0; i < model.size(); ++i) {
        startsAt[model[i].startNs] = i;
        endsAt[model[i].endNs()] = i;
    }
    LaneBuilder builder;
    for (std::size_t row = 0; row < lane.rows.size(); ++row) {
        lane.rows[row].forEach(TimeRange::all(), [&](const Event& range) {
            builder.add(range, row);
            // One that reaches into the next step is cut at the step's end.
            const auto first = startsAt.lower_bound(range.startNs);
            const auto afterLast = endsAt.upper_bound(range.endNs());
            if (first == startsAt.end() || afterLast == endsAt.begin() || first->first >= range.endNs())
                return;
            for (const std::vector<Event>& work : steps) {
                const Event& begin = work[first->second];
                builder.add({begin.startNs,
                             std::max(work[std::prev(afterLast)->second].endNs() - begin.startNs, begin.durationNs),
                             range.type, begin.correlation},
                            row);
            }
        });
    }
    lane.rows = builder.snapshot();
}

} // namespace

void carryOperatorRanges(const Run& run, std::vector<ProjectedLane>& lanes)
{
    const auto isPlanned = [&](const ProjectedLane& lane) { return isPlannedLane(run, run[lane.source]); };
    if (std::ranges::none_of(lanes, isPlanned))
        return;
    const Model& model = Model::of(run);
    const Steps& steps = model.steps();
    const Worker* worker = model.coverage().busiest();
    if (!worker || steps.empty())
        return;
    const std::vector<Event> typical = workIn(*worker, steps.bounds[steps.typical]);
    const auto isLikeTypical = [&](const std::vector<Event>& work) {
        const auto nameOf = [&](const Event& event) { return run[event.type].name; };
        return std::ranges::equal(work, typical, {}, nameOf, nameOf);
    };
    const auto countWithStacks = [&](const std::vector<Event>& work) {
        return static_cast<std::size_t>(
            std::ranges::count_if(work, [&](const Event& event) { return run[event.type].stack.valid(); }));
    };
    const std::size_t reach = mostLaunches / 2 / std::max<std::size_t>(typical.size(), 1);
    std::vector<Event> detailed;
    for (std::size_t step = 0, tried = 0; step < steps.size() && detailed.empty() && tried < reach; ++step) {
        if (model.coverage().detailed(worker->process).lengthWithin(steps.bounds[step]) == 0)
            continue;
        ++tried;
        if (std::vector<Event> work = workIn(*worker, steps.bounds[step]);
            isLikeTypical(work) && countWithStacks(work) == work.size())
            detailed = std::move(work);
    }
    std::vector<std::vector<Event>> light;
    for (std::size_t step = steps.typical - std::min(steps.typical, reach);
         step < std::min(steps.size(), steps.typical + reach + 1) && !detailed.empty(); ++step) {
        if (std::vector<Event> work = workIn(*worker, steps.bounds[step]);
            isLikeTypical(work) && countWithStacks(work) == 0)
            light.push_back(std::move(work));
    }
    for (ProjectedLane& lane : lanes) {
        if (!light.empty() && isPlanned(lane) && lane.device == worker->device &&
            run[lane.source].process == worker->process)
            repeat(lane, detailed, light);
    }
}

bool isCarried(const Run& run, const Event& projected)
{
    const Lane& lane = run[run[projected.type].lane];
    const std::optional<Event> call =
        isPlannedLane(run, lane) ? findCall(run, lane.process, projected.correlation) : std::nullopt;
    return call && !run[call->type].stack.valid();
}

} // namespace wg
