#include "core/base/quantile.h"
#include "core/model/steps/step_marks.h"

#include <set>

namespace wg {
namespace {

std::vector<TimeRange> rangesOf(const Run& run, const MarkSeries& series)
{
    std::vector<bool> isMark(run.types.size());
    std::set<LaneId> lanes;
    for (const TypeId type : series.types) {
        isMark[type.index()] = true;
        lanes.insert(run[type].lane);
    }
    std::vector<TimeRange> all;
    for (const LaneId lane : lanes) {
        for (const Row& row : run[lane].rows) {
            for (const Row::Part& part : row.parts()) {
                for (std::size_t i = 0; i < part.size; ++i) {
                    if (isMark[part.block->type(i).index()])
                        all.push_back({part.block->startNs(i), part.block->endNs(i)});
                }
            }
        }
    }
    std::ranges::sort(all, {}, [](TimeRange range) { return std::pair(range.begin, -range.end); });
    std::vector<TimeRange> outer;
    for (const TimeRange range : all) {
        if (outer.empty() || range.end > outer.back().end)
            outer.push_back(range);
    }
    for (std::size_t i = 0; i + 1 < outer.size(); ++i)
        outer[i].end = std::min(outer[i].end, outer[i + 1].begin);
    return outer;
}

/// For each of some sorted times, the lowest correlation id of the process's calls from then on.
std::vector<std::uint32_t> nextCalls(const Run& run, ProcessId process, std::span<const TimeNs> times)
{
    std::vector<std::uint32_t> ids(times.size(), UINT32_MAX);
    for (const Lane& lane : run.lanes) {
        if (lane.kind != LaneKind::Calls || lane.process != process || lane.rows.empty())
            continue;
        for (const Row::Part& part : lane.rows.front().parts()) {
            const Block& block = *part.block;
            for (std::size_t i = 0; i < part.size;) {
                const auto later = std::ranges::upper_bound(times, block.startNs(i));
                // A host function has the id of its launch, which may be much earlier.
                if (block.correlations()[i] == 0 || run[block.type(i)].call == CallKind::HostFunction) {
                    ++i;
                    continue;
                }
                if (later != times.begin()) {
                    std::uint32_t& id = ids[static_cast<std::size_t>(later - times.begin()) - 1];
                    id = std::min(id, block.correlations()[i]);
                }
                i = later == times.end() ? part.size : block.firstStartingFrom(*later);
            }
        }
    }
    for (std::size_t i = ids.size(); i-- > 1;)
        ids[i - 1] = std::min(ids[i - 1], ids[i]);
    return ids;
}

/// The GPU work that was launched between two times.
struct Launched {
    std::size_t count = 0;
    TimeNs endNs = TimeRange::all().begin;
};

/// One more than there are times: the first is for all before them.
std::vector<Launched> launchedBetween(const Run& run, ProcessId process, std::span<const TimeNs> times)
{
    const std::vector<std::uint32_t> ids = nextCalls(run, process, times);
    std::vector<Launched> launched(times.size() + 1);
    const auto addBlock = [&](const Block& block) {
        std::size_t at = 0;
        for (std::size_t i = 0; i < block.size(); ++i) {
            // Without its call, all that is known of work is when it ran.
            const std::uint32_t id = block.correlations()[i];
            if (id == 0 || ids.front() == UINT32_MAX)
                at = static_cast<std::size_t>(std::ranges::upper_bound(times, block.startNs(i)) - times.begin());
            else if ((at > 0 && id < ids[at - 1]) || (at < ids.size() && id >= ids[at]))
                at = static_cast<std::size_t>(std::ranges::upper_bound(ids, id) - ids.begin());
            ++launched[at].count;
            launched[at].endNs = std::max(launched[at].endNs, block.endNs(i));
        }
    };
    for (const Worker& worker : Coverage::of(run).workers()) {
        for (const Row* row : worker.process == process ? worker.rows : std::span<const Row* const>()) {
            for (const Row::Part& part : row->parts())
                addBlock(*part.block);
        }
    }
    return launched;
}

/// Each step reaches from the end of one optimiser's range to the end of the next. The first is taken to be no longer
/// than the longest of the others.
void extendBackwards(std::vector<TimeRange>& ranges, TimeNs earliestNs)
{
    DurationNs longestNs = ranges.size() > 1 ? 0 : ranges.front().end - earliestNs;
    for (std::size_t i = 1; i < ranges.size(); ++i) {
        ranges[i].begin = ranges[i - 1].end;
        longestNs = std::max(longestNs, ranges[i].length());
    }
    ranges.front().begin = std::min(ranges.front().begin, std::max(ranges.front().end - longestNs, earliestNs));
}

} // namespace

MarkedSteps placeSteps(const Run& run, const MarkSeries& series)
{
    std::vector<TimeRange> ranges = rangesOf(run, series);
    if (ranges.empty())
        return {};
    if (series.kind == MarkSeries::Kind::Optimiser)
        extendBackwards(ranges, run.span.begin);
    std::vector<TimeNs> times;
    for (const TimeRange range : ranges)
        times.insert(times.end(), {range.begin, range.end});
    const std::vector<Launched> launched = launchedBetween(run, series.process, times);
    const auto inside = [&](std::size_t step) { return launched[2 * step + 1]; };
    const auto after = [&](std::size_t step) { return launched[2 * step + 2]; };

    const std::size_t last = ranges.size() - 1;
    std::vector<std::size_t> counts;
    std::vector<DurationNs> gapsNs{0};
    for (std::size_t i = 0; i < last; ++i) {
        counts.push_back(inside(i).count + after(i).count);
        gapsNs.push_back(ranges[i + 1].begin - ranges[i].end);
    }
    const std::size_t usual = counts.empty() ? 0 : quantile(counts, 0.5);
    const auto precedesPhase = [&](std::size_t i) { return holdsExtraWork(after(i).count + usual / 2, usual); };
    std::size_t phases = 0;
    for (std::size_t i = 0; i < last; ++i)
        phases += precedesPhase(i) ? 1 : 0;

    MarkedSteps steps;
    TimeNs beginNs = ranges.front().begin;
    for (std::size_t i = 0; i <= last; ++i) {
        // A mark without a length says only where its step begins.
        const bool takesRest = i < last ? phases >= fewestRecurringExtras || !precedesPhase(i) : ranges[i].empty();
        const TimeNs ownEndNs = std::max(ranges[i].end, inside(i).endNs);
        const TimeNs nextNs = std::max({ownEndNs, after(i).endNs, i < last ? ranges[i + 1].begin : ownEndNs});
        steps.bounds.append({beginNs, takesRest ? nextNs : ownEndNs});
        beginNs = nextNs;
        steps.shareInside += static_cast<double>(inside(i).count);
        steps.shareInSteps += static_cast<double>(inside(i).count + (takesRest ? after(i).count : 0));
    }
    steps.bounds.lastIsPartial = last > 0 && (2 * inside(last).count < counts.back() ||
                                              (last > 1 && 50 * quantile(gapsNs, 0.5) > ranges[last].length()));
    double total = 0;
    for (const Launched& each : launched)
        total += static_cast<double>(each.count);
    steps.shareInside /= std::max(total, 1.0);
    steps.shareInSteps /= std::max(total, 1.0);
    return steps;
}

} // namespace wg
