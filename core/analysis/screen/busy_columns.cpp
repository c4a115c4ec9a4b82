#include "core/analysis/screen/busy_columns.h"

#include "core/analysis/screen/level_walk.h"
#include "core/model/coverage.h"
#include "core/store/merged_cursor.h"

#include <utility>

namespace wg {

std::vector<float> busyShares(const Run& run, DeviceId device, const TimeColumns& columns)
{
    std::vector<double> shares(static_cast<std::size_t>(columns.count));
    const auto spread = [&](TimeRange range, double share) {
        const double begin = std::clamp<double>(columns.position(range.begin), 0, columns.count);
        const double end = std::clamp<double>(columns.position(range.end), begin, columns.count);
        for (int column = static_cast<int>(begin); column < end; ++column)
            shares[column] += share * (std::min(end, column + 1.0) - std::max<double>(begin, column));
    };
    const std::vector<const Row*> rows = run.gpuRows(device);
    const auto notes = run[device].busy.checkpoints();
    for (std::size_t i = 0; i < notes.size(); ++i) {
        const bool last = i + 1 == notes.size();
        const TimeRange range{notes[i].timeNs, last ? TimeRange::all().end : notes[i + 1].timeNs};
        if (!last && range.length() <= columns.duration(1)) {
            spread(range, static_cast<double>(notes[i + 1].before.anyNs - notes[i].before.anyNs) /
                              static_cast<double>(range.length()));
            continue;
        }
        IntervalSet busy;
        for (MergedCursor work(rows, range.begin); !work.atEnd() && work.startNs() < range.end; work.next())
            busy.append(work.event().range().intersected(range));
        for (const TimeRange part : busy.ranges())
            spread(part, 1);
    }
    std::vector<float> clamped(shares.size());
    std::transform(shares.begin(), shares.end(), clamped.begin(),
                   [](double share) { return static_cast<float>(std::min(share, 1.0)); });
    return clamped;
}

std::vector<float> meanBusyShares(const Run& run, const TimeColumns& columns)
{
    std::vector<float> mean(static_cast<std::size_t>(columns.count));
    float gpus = 0;
    for (std::size_t device = 0; device < run.devices.size(); ++device) {
        if (run.devices[device].busy.checkpoints().empty())
            continue;
        const std::vector<float> shares = busyShares(run, DeviceId(device), columns);
        ++gpus;
        for (std::size_t i = 0; i < mean.size(); ++i)
            mean[i] += (shares[i] - mean[i]) / gpus;
    }
    return mean;
}

std::vector<TimeRange> gapsIn(const Run& run, DeviceId device, TimeRange range, DurationNs minimumNs)
{
    // A group no longer than the minimum hides no gap that matters, so it counts as busy.
    std::vector<TimeRange> busy;
    for (const Row* row : run.gpuRows(device)) {
        const std::size_t first = busy.size();
        const auto add = [&](TimeRange work) {
            // The walk starts over for each level.
            if (busy.size() > first && work.begin >= busy.back().begin && work.begin - busy.back().end <= minimumNs)
                busy.back() = busy.back().united(work);
            else
                busy.push_back(work);
        };
        if (const auto before = row->lastBefore(range.begin))
            add(before->range());
        LevelWalk::over(
            *row, range, minimumNs, [&](const Block& block, std::size_t i) { add({block.startNs(i), block.endNs(i)}); },
            [&](const EventGroup& group) { add(group.range); });
        if (const Row::Cursor after = row->from(range.end); !after.atEnd())
            add(after.event().range());
    }
    const IntervalSet work(std::move(busy));
    std::vector<TimeRange> gaps;
    for (std::size_t i = 1; i < work.ranges().size(); ++i) {
        const TimeRange gap{work.ranges()[i - 1].end, work.ranges()[i].begin};
        if (gap.length() > minimumNs && gap.overlaps(range))
            gaps.push_back(gap);
    }
    return gaps;
}

IntervalSet idlePartsOf(const Run& run, DeviceId device, std::vector<TimeRange> gaps)
{
    return IntervalSet(std::move(gaps)).without(Coverage::of(run).gaps(device).notIdle);
}

} // namespace wg
