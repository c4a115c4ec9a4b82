#include "core/analysis/screen/track_index.h"

namespace wg {
namespace {

constexpr std::size_t bitsPerLevel = 4;
constexpr std::size_t fanOut = 1 << bitsPerLevel;

Extremes extremesOf(float value)
{
    return std::isfinite(value) ? Extremes{value, value} : Extremes{};
}

std::size_t pointsUpTo(const Track& track, TimeNs time)
{
    return track.points.partitionPoint([&](const TrackPoint& point) { return point.timeNs <= time; });
}

} // namespace

TrackIndex::Node TrackIndex::node(const Track& track, std::size_t level, std::size_t index) const
{
    if (level > 0)
        return m_levels[level][index];
    const TrackPoint& point = track.points[index];
    return {{point.timeNs, index + 1 < m_points ? track.points[index + 1].timeNs : TimeRange::all().end},
            extremesOf(point.value)};
}

void TrackIndex::update(const Track& track)
{
    for (; m_points < track.points.size(); ++m_points)
        m_overall.add(extremesOf(track.points[m_points].value));
    // The last point has no end yet, so it is in no group.
    std::size_t count = m_points > 0 ? (m_points - 1) / fanOut : 0;
    for (std::size_t level = 1; count > 0; ++level, count /= fanOut) {
        m_levels.resize(std::max(m_levels.size(), level + 1));
        for (std::size_t index = m_levels[level].size(); index < count; ++index) {
            Node group = node(track, level - 1, index * fanOut);
            for (std::size_t i = 1; i < fanOut; ++i) {
                const Node next = node(track, level - 1, index * fanOut + i);
                group.range.end = next.range.end;
                group.values.add(next.values);
            }
            m_levels[level].push_back(group);
        }
    }
}

std::vector<Extremes> TrackIndex::reduce(const Track& track, const TimeColumns& columns, TimeNs endNs) const
{
    std::vector<Extremes> reduced(static_cast<std::size_t>(columns.count));
    const TimeRange range = columns.range();
    const DurationNs shortNs = columns.duration(2);
    const double perNs = 1 / columns.columnNs;
    const auto position = [&](TimeNs time) { return (static_cast<double>(time) - columns.beginNs) * perNs; };
    for (std::size_t at = std::max<std::size_t>(pointsUpTo(track, range.begin - 1), 1) - 1; at < m_points;) {
        // The largest group that begins at this point and is short enough.
        std::size_t level = 0;
        for (std::size_t index = at; index % fanOut == 0 && level + 1 < m_levels.size(); ++level) {
            index /= fanOut;
            if (index >= m_levels[level + 1].size() || m_levels[level + 1][index].range.length() > shortNs)
                break;
        }
        const Node next = node(track, level, at >> (level * bitsPerLevel));
        at += std::size_t{1} << (level * bitsPerLevel);
        const double begin = position(next.range.begin);
        const double end = position(std::min(next.range.end, std::max(endNs, next.range.begin)));
        if (begin >= columns.count)
            break;
        if (begin < 0 && end <= 0)
            continue;
        const int first = static_cast<int>(std::max(begin, 0.0));
        const double last = std::clamp<double>(end, first + 1, columns.count);
        for (int column = first; column < last; ++column)
            reduced[static_cast<std::size_t>(column)].add(next.values);
    }
    return reduced;
}

} // namespace wg
