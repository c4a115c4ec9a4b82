#include "core/analysis/density.h"

namespace wg {
namespace {

class Accumulator {
public:
    Accumulator(const TimeColumns& columns, std::vector<DensityColumn>& out)
        : m_beginNs(columns.beginNs), m_perNs(1 / columns.columnNs), m_count(columns.count), m_out(out.data())
    {}

    /// Spreads the group's busy time evenly over its range.
    void add(const EventGroup& group)
    {
        const double begin = (static_cast<double>(group.range.begin) - m_beginNs) * m_perNs;
        const double end = (static_cast<double>(group.range.end) - m_beginNs) * m_perNs;
        const double busy = static_cast<double>(group.busyNs) * m_perNs;
        if (end < 0 || begin >= m_count)
            return;
        int column = static_cast<int>(std::max(begin, 0.0));
        if (begin >= 0 && end <= column + 1) {
            add(column, busy, group);
            return;
        }
        const double share = busy / (end - begin);
        for (const double last = std::min(end, m_count); column < last; ++column)
            add(column, share * (std::min(end, column + 1.0) - std::max<double>(begin, column)), group);
    }

    void add(const Event& event)
    {
        add({{event.startNs, event.endNs()}, event.durationNs, static_cast<float>(event.durationNs), event.type});
    }

private:
    void add(int index, double busy, const EventGroup& group)
    {
        DensityColumn& column = m_out[index];
        column.busy += static_cast<float>(busy);
        const bool longer = group.longestNs > column.longestNs;
        column.longest = longer ? group.longestType : column.longest;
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
    row.visit(
        columns.range(), shortNs,
        [&](const Event& event) {
            if (event.durationNs > shortNs)
                density.wide.push_back(event);
            else
                sum.add(event);
        },
        [&](const EventGroup& group, std::size_t) { sum.add(group); });
    return density;
}

std::vector<DensityColumn> mergedDensity(std::span<const Row* const> rows, const TimeColumns& columns)
{
    std::vector<DensityColumn> merged(static_cast<std::size_t>(columns.count));
    Accumulator sum(columns, merged);
    for (const Row* row : rows) {
        row->visit(
            columns.range(), justUnder(columns, Density::resolution), [&](const Event& event) { sum.add(event); },
            [&](const EventGroup& group, std::size_t) { sum.add(group); });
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
