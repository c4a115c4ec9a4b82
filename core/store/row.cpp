#include "core/store/row.h"

namespace wg {

Row::Part Row::Part::of(std::span<const Event> events)
{
    auto block = std::make_shared<const Block>(events);
    return {block->whole(), events.size(), block};
}

std::span<const Row::Part> Row::partsNear(TimeRange range) const
{
    if (range.empty())
        return {};
    const auto first = std::partition_point(m_parts.begin(), m_parts.end(),
                                            [&](const Part& part) { return part.whole.range.end < range.begin; });
    return {first, std::partition_point(first, m_parts.end(),
                                        [&](const Part& part) { return part.whole.range.begin < range.end; })};
}

std::size_t Row::size() const
{
    std::size_t count = 0;
    for (const Part& part : m_parts)
        count += part.size;
    return count;
}

TimeRange Row::range() const
{
    return empty() ? TimeRange{} : TimeRange{m_parts.front().whole.range.begin, m_parts.back().whole.range.end};
}

Row::Cursor Row::from(TimeNs time) const
{
    for (auto parts = partsNear({time, INT64_MAX}); !parts.empty(); parts = parts.subspan(1)) {
        const Block& block = *parts.front().block;
        const std::size_t index = block.firstStartingFrom(time);
        if (index > 0 && block.endNs(index - 1) > time)
            return {parts, index - 1};
        if (index < block.size())
            return {parts, index};
    }
    return {{}, 0};
}

std::optional<Event> Row::lastBefore(TimeNs time) const
{
    const auto parts = partsNear({INT64_MIN, time});
    if (parts.empty())
        return std::nullopt;
    const Block& block = *parts.back().block;
    return block.event(block.firstStartingFrom(time) - 1);
}

} // namespace wg
