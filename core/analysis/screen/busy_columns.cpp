#include "core/analysis/screen/busy_columns.h"

#include "core/analysis/screen/level_walk.h"
#include "core/analysis/time/summary.h"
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
        TimeRange busy{range.begin, range.begin};
        for (MergedCursor work(rows, range.begin); !work.atEnd() && work.startNs() < range.end; work.next()) {
            const TimeRange next = work.event().range().intersected(range);
            if (next.begin > busy.end)
                spread(std::exchange(busy, next), 1);
            busy.end = std::max(busy.end, next.end);
        }
        spread(busy, 1);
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
    std::sort(busy.begin(), busy.end(), [](TimeRange a, TimeRange b) { return a.begin < b.begin; });
    std::vector<TimeRange> gaps;
    TimeNs until = busy.empty() ? 0 : busy.front().begin;
    for (const TimeRange work : busy) {
        if (const TimeRange gap{until, work.begin}; gap.length() > minimumNs && gap.overlaps(range))
            gaps.push_back(gap);
        until = std::max(until, work.end);
    }
    return gaps;
}

std::vector<TimeRange> idlePartsOf(const Run& run, std::span<const TimeRange> gaps)
{
    if (gaps.empty())
        return {};
    const TimeRange all = gaps.front().united(gaps.back());
    std::vector<TimeRange> unknown = pausesIn(run, all);
    for (const Loss& loss : run.losses) {
        if (loss.range.overlaps(all))
            unknown.push_back(loss.range);
    }
    std::ranges::sort(unknown, {}, &TimeRange::begin);
    std::vector<TimeRange> parts;
    auto next = unknown.begin();
    TimeNs unknownUntil = all.begin;
    for (const TimeRange gap : gaps) {
        const auto addUpTo = [&](TimeNs end) {
            if (const TimeRange part = gap.intersected({unknownUntil, end}); !part.empty())
                parts.push_back(part);
        };
        for (; next != unknown.end() && next->begin < gap.end; ++next) {
            addUpTo(next->begin);
            unknownUntil = std::max(unknownUntil, next->end);
        }
        addUpTo(gap.end);
    }
    return parts;
}

} // namespace wg
