#include "core/analysis/time/gap_causes.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/model/coverage.h"
#include "core/store/launch_links.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

/// For each key, the time within `range` of the row's events. `keyOf` takes an event's type.
template <class Key>
std::map<Key, DurationNs> timeBy(const Run& run, const Row& row, TimeRange range, const auto& keyOf)
{
    std::map<Key, DurationNs> times;
    row.forEach(
        range, [&](const Event& event) { times[keyOf(run[event.type])] += event.range().intersected(range).length(); });
    return times;
}

template <class Key>
std::pair<Key, DurationNs> largest(const std::map<Key, DurationNs>& times)
{
    std::pair<Key, DurationNs> best{};
    for (const auto& entry : times) {
        if (entry.second > best.second)
            best = entry;
    }
    return best;
}

StringId nameOf(const EventType& type)
{
    return type.name;
}

const Row* firstRow(const Lane* lane)
{
    return lane && !lane->rows.empty() ? lane->rows.data() : nullptr;
}

GapCause causeOfCall(const EventType& type)
{
    switch (type.call) {
    case CallKind::Copy:
        return GapCause::Copying;
    case CallKind::Allocate:
    case CallKind::Free:
        return GapCause::Allocating;
    case CallKind::Setup:
        return GapCause::Setup;
    default:
        return GapCause::Launching;
    }
}

GapCause causeOnThread(const Run& run, const Lane& calls, TimeRange gap)
{
    std::map<GapCause, DurationNs> times = timeBy<GapCause>(run, calls.rows.front(), gap, causeOfCall);
    if (const Row* setup = firstRow(laneOfThread(run, calls, LaneKind::Setup))) {
        // Code is loaded inside the launch that first needs it.
        const DurationNs setupNs =
            timeBy<RangeKind>(run, *setup, gap, [](const EventType& type) { return type.range; })[RangeKind::Setup];
        times[GapCause::Setup] += setupNs;
        times[GapCause::Launching] -= std::min(setupNs, times[GapCause::Launching]);
    }
    DurationNs outsideNs = gap.length();
    for (const auto& entry : times)
        outsideNs -= entry.second;
    times[GapCause::HostCode] = outsideNs;
    return largest(times).first;
}

StringId coveringRange(const Run& run, const Lane& calls, TimeRange gap)
{
    StringId innermost;
    for (const LaneKind kind : {LaneKind::Operators, LaneKind::Ranges}) {
        const Lane* lane = laneOfThread(run, calls, kind);
        for (std::size_t depth = 0; lane && depth < lane->rows.size(); ++depth) {
            const auto [name, coveredNs] = largest(timeBy<StringId>(run, lane->rows[depth], gap, nameOf));
            if (2 * coveredNs > gap.length())
                innermost = name;
        }
    }
    return innermost;
}

/// None unless the samples with a stack cover half of the gap: running native code has none.
StackId sampledStack(const Run& run, const Row& samples, TimeRange gap)
{
    const auto times = timeBy<StackId>(run, samples, gap, [](const EventType& type) { return type.stack; });
    DurationNs knownNs = 0;
    for (const auto& [stack, timeNs] : times)
        knownNs += stack.valid() ? timeNs : 0;
    return 2 * knownNs >= gap.length() ? typicalStack(run, times) : StackId();
}

} // namespace

std::optional<Gap> gapAt(const Run& run, DeviceId device, TimeNs time)
{
    const std::vector<const Row*> rows = run.gpuRows(device);
    const MergedCursor next(rows, time);
    std::optional<TimeNs> begin;
    for (const Row* row : rows) {
        if (const auto last = row->lastBefore(time))
            begin = std::max(begin.value_or(last->endNs()), last->endNs());
    }
    if (next.atEnd() || next.startNs() <= time || !begin)
        return std::nullopt;
    return Gap{{*begin, next.startNs()}, next.event()};
}

GapExplanation explainGap(const Run& run, const Gap& gap)
{
    GapExplanation explanation{.launch = launchOf(run, gap.next)};
    if (const std::optional<Event>& launch = explanation.launch) {
        const Lane& calls = run[run[launch->type].lane];
        explanation.cause =
            launch->endNs() <= gap.range.begin ? GapCause::Queued : causeOnThread(run, calls, gap.range);
        std::tie(explanation.call, explanation.callNs) =
            largest(timeBy<StringId>(run, calls.rows.front(), gap.range, nameOf));
        explanation.range = coveringRange(run, calls, gap.range);
        if (const Row* samples = firstRow(laneOfThread(run, calls, LaneKind::HostSamples)))
            explanation.stack = sampledStack(run, *samples, gap.range);
    }
    if (2 * Coverage::of(run).gaps(run[gap.next.type].device).notIdle.lengthWithin(gap.range) > gap.range.length())
        explanation.cause = GapCause::Paused;
    return explanation;
}

const char* causeName(GapCause cause)
{
    constexpr std::array<const char*, gapCauseCount> names{"host code",     "launch latency", "staging copies",
                                                           "allocation",    "loading code",   "waiting in the queue",
                                                           "profiler pause"};
    return names.at(static_cast<std::size_t>(cause));
}

} // namespace wg
