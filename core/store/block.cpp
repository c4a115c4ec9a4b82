#include "core/store/block.h"

#include "core/store/column_stock.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace wg {
namespace {

[[gnu::always_inline]] inline void extend(EventGroup& group, const EventGroup& next)
{
    group.range.end = next.range.end;
    group.busyNs += next.busyNs;
    // Without a branch, which would be mispredicted several times a group.
    const std::uint32_t longer = 0 - static_cast<std::uint32_t>(next.longestNs > group.longestNs);
    group.longestType = TypeId((next.longestType.index() & longer) | (group.longestType.index() & ~longer));
    group.longestNs = std::max(group.longestNs, next.longestNs);
}

template <class Part>
std::vector<EventGroup> groupEvery(std::span<const Part> parts, std::size_t count, const auto& asGroup)
{
    std::vector<EventGroup> groups((parts.size() + count - 1) / count);
    for (std::size_t g = 0; g < groups.size(); ++g) {
        EventGroup group = asGroup(parts[g * count]);
        for (std::size_t i = g * count + 1; i < std::min(parts.size(), (g + 1) * count); ++i)
            extend(group, asGroup(parts[i]));
        groups[g] = group;
    }
    return groups;
}

} // namespace

DurationNs medianOf(std::span<DurationNs> durations)
{
    const auto upper = durations.begin() + static_cast<std::ptrdiff_t>(durations.size() / 2);
    std::nth_element(durations.begin(), upper, durations.end());
    return durations.size() % 2 != 0 ? *upper : std::midpoint(*std::max_element(durations.begin(), upper), *upper);
}

[[gnu::always_inline]] inline void Block::WideColumn::set(std::size_t index, std::uint64_t value, std::size_t size)
{
    if (value == 0)
        return;
    if (m_low.empty())
        m_low = blankColumn<std::uint32_t>(size);
    m_low[index] = static_cast<std::uint32_t>(value);
    if (value >> 32 != 0) {
        m_high.resize(size);
        m_high[index] = static_cast<std::uint32_t>(value >> 32);
    }
}

Block::Block(std::span<const Event> events)
    : m_starts(blankColumn<TimeNs>(events.size())), m_types(blankColumn<TypeId>(events.size())),
      m_correlations(blankColumn<std::uint32_t>(events.size()))
{
    const std::size_t count = events.size();
    // In locals, which the stores cannot alias.
    const std::span starts(m_starts);
    const std::span types(m_types);
    const std::span correlations(m_correlations);
    std::uint32_t minCorrelation = UINT32_MAX;
    std::uint32_t maxCorrelation = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const Event& event = events[i];
        starts[i] = event.startNs;
        m_durations.set(i, static_cast<std::uint64_t>(event.durationNs), count);
        types[i] = event.type;
        correlations[i] = event.correlation;
        m_bytes.set(i, event.bytes, count);
        minCorrelation = std::min(minCorrelation, event.correlation);
        maxCorrelation = std::max(maxCorrelation, event.correlation);
    }
    m_minCorrelation = minCorrelation;
    m_maxCorrelation = maxCorrelation;
    m_groups[0] = groupEvery(events, groupSizes[0], [](const Event& event) {
        return EventGroup{event.range(), event.durationNs, static_cast<float>(event.durationNs), event.type};
    });
    const auto itself = [](const EventGroup& group) { return group; };
    for (std::size_t level = 1; level < groupSizes.size(); ++level)
        m_groups[level] = groupEvery(groups(level - 1), groupSizes[level] / groupSizes[level - 1], itself);
    m_whole = groupEvery(groups(groupSizes.size() - 1), m_groups.back().size(), itself).front();
}

std::size_t Block::firstStartingFrom(TimeNs time) const
{
    return static_cast<std::size_t>(std::lower_bound(m_starts.begin(), m_starts.end(), time) - m_starts.begin());
}

std::span<const TypeTotal> Block::totals() const
{
    std::call_once(m_totalsComputed, [this] {
        m_totals = totalsOf(0, size());
        m_totals.shrink_to_fit();
    });
    return m_totals;
}

std::vector<TypeTotal> Block::totalsOf(std::size_t first, std::size_t last) const
{
    // A counting sort of the durations by type, with the types found through an open-addressed table.
    std::vector<TypeTotal> totals;
    std::vector<std::uint32_t> table(std::bit_ceil(2 * (last - first) + 1), UINT32_MAX);
    std::vector<std::uint32_t> slots(last - first);
    for (std::size_t i = first; i < last; ++i) {
        std::size_t at = (std::size_t{type(i).index()} * 2654435761U) & (table.size() - 1);
        while (table[at] != UINT32_MAX && totals[table[at]].type != type(i))
            at = (at + 1) & (table.size() - 1);
        if (table[at] == UINT32_MAX) {
            table[at] = static_cast<std::uint32_t>(totals.size());
            totals.push_back({.type = type(i), .minNs = durationNs(i)});
        }
        slots[i - first] = table[at];
        TypeTotal& total = totals[table[at]];
        ++total.count;
        total.totalNs += durationNs(i);
        total.minNs = std::min(total.minNs, durationNs(i));
        total.maxNs = std::max(total.maxNs, durationNs(i));
        total.bytes += m_bytes[i];
    }

    std::vector<std::size_t> next(totals.size());
    for (std::size_t slot = 1; slot < totals.size(); ++slot)
        next[slot] = next[slot - 1] + totals[slot - 1].count;
    std::vector<DurationNs> durations(last - first);
    for (std::size_t i = first; i < last; ++i)
        durations[next[slots[i - first]]++] = durationNs(i);
    for (std::size_t slot = 0; slot < totals.size(); ++slot)
        totals[slot].medianNs =
            medianOf(std::span(durations).subspan(next[slot] - totals[slot].count, totals[slot].count));
    return totals;
}

} // namespace wg
