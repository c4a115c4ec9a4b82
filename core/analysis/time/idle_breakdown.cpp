#include "core/analysis/time/idle_breakdown.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr DurationNs shortestExplainedNs = 40 * microsecond;
constexpr std::size_t slabsPerStratum = 48;
constexpr std::size_t gapsPerStratum = 1500;

struct WeightedGap {
    Gap gap;
    double weight;
};

/// Calls `onPick(index, weight)` for all of `count` things that are sorted largest first, if they are few. Otherwise
/// it picks the first `perStratum` as they are, and as many of the rest, evenly spaced, to stand for the others.
void pickStratified(std::size_t count, std::size_t perStratum, const auto& onPick)
{
    const std::size_t whole = count <= 2 * perStratum ? count : perStratum;
    for (std::size_t i = 0; i < whole; ++i)
        onPick(i, 1.0);
    const double stride = static_cast<double>(count - whole) / static_cast<double>(perStratum);
    for (std::size_t i = 0; whole < count && i < perStratum; ++i)
        onPick(whole + static_cast<std::size_t>((static_cast<double>(i) + 0.5) * stride), stride);
}

/// The stretches between the busy index's checkpoints, the most idle first. Each begins with the start of an event.
std::vector<TimeRange> slabsByIdleTime(const Device& device)
{
    const auto checkpoints = device.busy.checkpoints();
    std::vector<std::pair<DurationNs, TimeRange>> slabs;
    for (std::size_t i = 0; i + 1 < checkpoints.size(); ++i) {
        const TimeRange range{checkpoints[i].timeNs, checkpoints[i + 1].timeNs};
        slabs.emplace_back(range.length() - (checkpoints[i + 1].before.anyNs - checkpoints[i].before.anyNs), range);
    }
    if (!checkpoints.empty())
        slabs.emplace_back(INT64_MAX, TimeRange{checkpoints.back().timeNs, TimeRange::all().end});
    std::stable_sort(slabs.begin(), slabs.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<TimeRange> ranges(slabs.size());
    std::transform(slabs.begin(), slabs.end(), ranges.begin(), [](const auto& slab) { return slab.second; });
    return ranges;
}

void scanSlab(std::span<const Row* const> rows, TimeRange slab, double weight, const Model& model,
              IdleBreakdown& breakdown, std::vector<WeightedGap>& longGaps)
{
    RunningUnion busy{slab.begin};
    for (MergedCursor cursor(rows, slab.begin); !cursor.atEnd() && cursor.startNs() <= slab.end; cursor.next()) {
        const Event event = cursor.event();
        const TimeRange gap{busy.until, event.startNs};
        if (gap.length() >= shortestExplainedNs) {
            longGaps.push_back({{gap, event}, weight});
        } else if (!gap.empty() && model.isOneOffGap(gap.end)) {
            breakdown.startUpNs += weight * static_cast<double>(gap.length());
        } else if (!gap.empty()) {
            breakdown.shortGaps += weight;
            breakdown.shortGapNs += weight * static_cast<double>(gap.length());
        }
        busy.add(event.range());
    }
}

/// Light steps have no host samples. This is where the host was in the detailed steps' gaps, by the work after the gap.
std::map<StringId, StackId> stacksOfDetailedGaps(const Model& model, std::span<const Row* const> rows)
{
    const Run& run = model.run();
    const IntervalSet detailed = model.detailedTime();
    std::map<StringId, std::map<StackId, DurationNs>> times;
    std::size_t explained = 0;
    for (const TimeRange range : detailed.ranges()) {
        RunningUnion busy{range.begin};
        for (MergedCursor at(rows, range.begin);
             !at.atEnd() && at.startNs() <= range.end && explained < 4 * gapsPerStratum; at.next()) {
            const Gap gap{{busy.until, at.startNs()}, at.event()};
            busy.add(gap.next.range());
            if (gap.range.length() < shortestExplainedNs)
                continue;
            ++explained;
            if (const GapExplanation why = explainGap(run, gap); why.cause == GapCause::HostCode && why.stack.valid())
                times[symbolOf(run, run[gap.next.type])][why.stack] += gap.range.length();
        }
    }
    std::map<StringId, StackId> stacks;
    for (const auto& [next, byStack] : times)
        stacks[next] = typicalStack(run, byStack);
    return stacks;
}

void addPlace(IdleBreakdown& breakdown, const GapExplanation& why, TimeRange gap, double weight)
{
    auto place = std::find_if(breakdown.places.begin(), breakdown.places.end(), [&](const IdleBreakdown::Place& known) {
        return known.range == why.range && (why.range.valid() || known.stack == why.stack);
    });
    if (place == breakdown.places.end()) // Gaps come longest first.
        place = breakdown.places.insert(place, {.range = why.range, .stack = why.stack, .longest = gap});
    place->idleNs += weight * static_cast<double>(gap.length());
    place->gaps += weight;
    place->idleNsByStack[why.stack] += static_cast<DurationNs>(weight * static_cast<double>(gap.length()));
}

} // namespace

IdleBreakdown idleBreakdown(const Model& model, DeviceId device)
{
    const Run& run = model.run();
    IdleBreakdown breakdown;
    const std::vector<const Row*> rows = run.gpuRows(device);
    const std::vector<TimeRange> slabs = slabsByIdleTime(run[device]);
    std::vector<WeightedGap> gaps;
    pickStratified(slabs.size(), slabsPerStratum,
                   [&](std::size_t i, double weight) { scanSlab(rows, slabs[i], weight, model, breakdown, gaps); });
    breakdown.idleNs[static_cast<std::size_t>(GapCause::Launching)] = breakdown.shortGapNs;
    breakdown.estimated = slabs.size() > 2 * slabsPerStratum || gaps.size() > 2 * gapsPerStratum;

    std::stable_sort(gaps.begin(), gaps.end(), [](const WeightedGap& a, const WeightedGap& b) {
        return a.gap.range.length() > b.gap.range.length();
    });
    const std::map<StringId, StackId> carried = stacksOfDetailedGaps(model, rows);
    pickStratified(gaps.size(), gapsPerStratum, [&](std::size_t i, double stride) {
        const Gap& gap = gaps[i].gap;
        const double weight = stride * gaps[i].weight;
        const double idleNs = weight * static_cast<double>(gap.range.length());
        GapExplanation why = explainGap(run, gap);
        if (why.cause != GapCause::Paused && model.isOneOffGap(gap.range.end)) {
            breakdown.startUpNs += idleNs;
            return;
        }
        breakdown.idleNs.at(static_cast<std::size_t>(why.cause)) += idleNs;
        if (const auto found = carried.find(symbolOf(run, run[gap.next.type]));
            found != carried.end() && !why.stack.valid())
            why.stack = found->second;
        if (why.cause == GapCause::HostCode)
            addPlace(breakdown, why, gap.range, weight);
    });
    for (IdleBreakdown::Place& place : breakdown.places)
        place.stack = typicalStack(run, place.idleNsByStack);
    std::stable_sort(breakdown.places.begin(), breakdown.places.end(),
                     [](const auto& a, const auto& b) { return a.idleNs > b.idleNs; });
    return breakdown;
}

} // namespace wg
