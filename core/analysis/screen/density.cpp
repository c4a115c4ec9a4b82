#include "core/analysis/screen/density.h"

#include "core/analysis/screen/level_walk.h"

#include <limits>

namespace wg {
namespace {

class Accumulator {
public:
    Accumulator(const TimeColumns& columns, std::vector<DensityColumn>& out)
        : m_beginNs(columns.beginNs), m_perNs(1 / columns.columnNs), m_count(columns.count), m_out(out.data())
    {}

    /// Spreads the group's busy time evenly over its range.
    [[gnu::always_inline]] void add(const EventGroup& group)
    {
        const double begin = (static_cast<double>(group.range.begin) - m_beginNs) * m_perNs;
        const double end = (static_cast<double>(group.range.end) - m_beginNs) * m_perNs;
        const double busy = static_cast<double>(group.busyNs) * m_perNs;
        if (end < 0 || begin >= m_count)
            return;
        int column = static_cast<int>(std::max(begin, 0.0));
        // Whether a group crosses into the next column is a coin toss, so one path without a branch serves both.
        if (begin >= 0 && end <= std::min(column + 2.0, m_count)) {
            const double beyond = std::max(end - (column + 1), 0.0);
            const double busyBeyond = busy * beyond / std::max(end - begin, std::numeric_limits<double>::min());
            add(column, busy - busyBeyond, group);
            add(column + static_cast<int>(beyond > 0), busyBeyond, group);
            return;
        }
        const double share = busy / (end - begin);
        for (const double last = std::min(end, m_count); column < last; ++column)
            add(column, share * (std::min(end, column + 1.0) - std::max<double>(begin, column)), group);
    }

    [[gnu::always_inline]] void add(const Block& block, std::size_t i)
    {
        const DurationNs durationNs = block.durationNs(i);
        const EventGroup alone{
            {block.startNs(i), block.endNs(i)}, durationNs, static_cast<float>(durationNs), block.type(i)};
        const double begin = (static_cast<double>(alone.range.begin) - m_beginNs) * m_perNs;
        const double busy = static_cast<double>(durationNs) * m_perNs;
        if (begin >= 0 && begin < m_count && begin + busy <= static_cast<int>(begin) + 1)
            add(static_cast<int>(begin), busy, alone);
        else
            add(alone);
    }

private:
    void add(int index, double busy, const EventGroup& group)
    {
        DensityColumn& column = m_out[index];
        column.busy += static_cast<float>(busy);
        // Without a branch, which would often be mispredicted.
        const std::uint32_t longer = 0 - static_cast<std::uint32_t>(group.longestNs > column.longestNs);
        column.longest = TypeId((group.longestType.index() & longer) | (column.longest.index() & ~longer));
        column.longestNs = std::max(column.longestNs, group.longestNs);
    }

    double m_beginNs;
    double m_perNs;
    double m_count;
    DensityColumn* m_out;
};

/// The longest time that is still under `columns` columns.
DurationNs justUnder(const TimeColumns& grid, double columns)
{
    return static_cast<DurationNs>(std::ceil(columns * grid.columnNs)) - 1;
}

} // namespace

Density densityOf(const Row& row, const TimeColumns& columns)
{
    Density density{.columns = std::vector<DensityColumn>(static_cast<std::size_t>(columns.count))};
    Accumulator sum(columns, density.columns);
    const DurationNs shortNs = justUnder(columns, Density::resolution);
    LevelWalk::over(
        row, columns.range(), shortNs,
        [&](const Block& block, std::size_t i) {
            if (block.durationNs(i) > shortNs)
                density.wide.push_back(block.event(i));
            else
                sum.add(block, i);
        },
        [&](const EventGroup& group) { sum.add(group); });
    return density;
}

std::vector<DensityColumn> mergedDensity(std::span<const Row* const> rows, const TimeColumns& columns)
{
    std::vector<DensityColumn> merged(static_cast<std::size_t>(columns.count));
    Accumulator sum(columns, merged);
    for (const Row* row : rows) {
        LevelWalk::over(
            *row, columns.range(), justUnder(columns, Density::resolution),
            [&](const Block& block, std::size_t i) { sum.add(block, i); },
            [&](const EventGroup& group) { sum.add(group); });
    }
    for (DensityColumn& column : merged)
        column.busy = std::min(column.busy, 1.0F);
    return merged;
}

std::optional<Event> eventNear(const Row& row, TimeNs time, TimeRange near)
{
    if (const Row::Cursor at = row.from(time); !at.atEnd() && at.startNs() <= time) {
        if (const Event event = at.event(); event.durationNs > near.length())
            return event;
    }
    // Each round goes down into the group that has the longest event.
    std::optional<Event> best;
    for (TimeRange range = near; !range.empty();) {
        std::optional<EventGroup> longest;
        row.visit(
            range, range.length() / 16 - 1,
            [&](const Event& event) {
                if (!best || event.durationNs > best->durationNs)
                    best = event;
            },
            [&](const EventGroup& group, std::size_t) {
                if (!longest || group.longestNs > longest->longestNs)
                    longest = group;
            });
        if (!longest || (best && static_cast<float>(best->durationNs) >= longest->longestNs))
            break;
        range = {longest->range.begin, longest->range.end + 1};
    }
    return best;
}

} // namespace wg
