#include "core/base/interval_set.h"

#include <algorithm>

namespace wg {

IntervalSet::IntervalSet(std::vector<TimeRange> ranges)
{
    std::ranges::sort(ranges, {}, &TimeRange::begin);
    for (const TimeRange range : ranges)
        append(range);
}

void IntervalSet::append(TimeRange range)
{
    if (range.empty())
        return;
    if (!m_ranges.empty() && range.begin <= m_ranges.back().end) {
        m_ranges.back().end = std::max(m_ranges.back().end, range.end);
        return;
    }
    m_earlierNs.push_back(m_ranges.empty() ? 0 : m_earlierNs.back() + m_ranges.back().length());
    m_ranges.push_back(range);
}

std::span<const TimeRange> IntervalSet::overlapping(TimeRange range) const
{
    const auto first = std::ranges::partition_point(m_ranges, [&](TimeRange each) { return each.end <= range.begin; });
    return {first, std::partition_point(first, m_ranges.end(), [&](TimeRange each) { return each.begin < range.end; })};
}

DurationNs IntervalSet::lengthBefore(TimeNs time) const
{
    const auto later = std::ranges::partition_point(m_ranges, [&](TimeRange each) { return each.begin < time; });
    if (later == m_ranges.begin())
        return 0;
    const auto last = static_cast<std::size_t>(later - m_ranges.begin()) - 1;
    return m_earlierNs[last] + std::min(m_ranges[last].end, time) - m_ranges[last].begin;
}

IntervalSet IntervalSet::within(TimeRange range) const
{
    IntervalSet result;
    for (const TimeRange each : overlapping(range))
        result.append(each.intersected(range));
    return result;
}

IntervalSet IntervalSet::united(const IntervalSet& other) const
{
    std::vector<TimeRange> both = m_ranges;
    both.insert(both.end(), other.m_ranges.begin(), other.m_ranges.end());
    return IntervalSet(std::move(both));
}

IntervalSet IntervalSet::without(const IntervalSet& other) const
{
    IntervalSet result;
    for (TimeRange rest : m_ranges) {
        for (const TimeRange hole : other.overlapping(rest)) {
            result.append({rest.begin, hole.begin});
            rest.begin = hole.end;
        }
        result.append(rest);
    }
    return result;
}

} // namespace wg
