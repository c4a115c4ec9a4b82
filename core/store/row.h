#pragma once

#include "core/store/block.h"

#include <algorithm>
#include <memory>
#include <optional>

namespace wg {

/// Events in time order, no two of which overlap, so their ends are in order too. A copy shares the blocks.
class Row {
public:
    struct Part {
        EventGroup whole; ///< The block's, kept here so that a zoomed-out pass touches no block.
        std::size_t size;
        std::shared_ptr<const Block> block;

        static Part of(std::span<const Event> events);
    };

    /// Walks a row forwards. The row must outlive it.
    class Cursor {
    public:
        Cursor(std::span<const Part> parts, std::size_t index) : m_parts(parts), m_index(index) {}

        bool atEnd() const { return m_parts.empty(); }
        Event event() const { return m_parts.front().block->event(m_index); }
        TimeNs startNs() const { return m_parts.front().block->startNs(m_index); }
        void next()
        {
            if (++m_index == m_parts.front().size) {
                m_parts = m_parts.subspan(1);
                m_index = 0;
            }
        }

    private:
        std::span<const Part> m_parts;
        std::size_t m_index;
    };

    Row() = default;
    explicit Row(std::vector<Part> parts) : m_parts(std::move(parts)) {}

    std::span<const Part> parts() const { return m_parts; }

    /// The parts that hold every event touching `range`, and perhaps one more at either end.
    std::span<const Part> partsNear(TimeRange range) const;

    bool empty() const { return m_parts.empty(); }
    std::size_t size() const;
    TimeRange range() const;

    /// At the first event that is in progress at `time` or starts later.
    Cursor from(TimeNs time) const;

    /// The last event that starts before `time`.
    std::optional<Event> lastBefore(TimeNs time) const;

    /// Calls `onEvent(const Event&)` for each event that is in progress during `range`, in order.
    void forEach(TimeRange range, const auto& onEvent) const
    {
        for (Cursor cursor = from(range.begin); !cursor.atEnd() && cursor.startNs() < range.end; cursor.next())
            onEvent(cursor.event());
    }

    /// Calls `onTotal(const TypeTotal&)` with totals that add up to the events that start in `range`. It reads only
    /// the two blocks at the ends event by event.
    void forEachTotal(TimeRange range, const auto& onTotal) const
    {
        for (const Part& part : partsNear(range)) {
            const Block& block = *part.block;
            std::vector<TypeTotal> some;
            const bool whole = part.whole.range.begin >= range.begin && part.whole.range.end < range.end;
            if (!whole)
                some = block.totalsOf(block.firstStartingFrom(range.begin), block.firstStartingFrom(range.end));
            for (const TypeTotal& total : whole ? block.totals() : some)
                onTotal(total);
        }
    }

    /// The level-of-detail walk: like forEach(), but a group of events that spans at most `resolutionNs` comes as one
    /// `onGroup(const EventGroup&, std::size_t count)`. The cost follows range / resolution, not the number of events.
    void visit(TimeRange range, DurationNs resolutionNs, const auto& onEvent, const auto& onGroup) const
    {
        for (const Part& part : partsNear(range)) {
            if (!touches(part.whole.range, range))
                continue;
            if (part.whole.range.length() <= resolutionNs)
                onGroup(part.whole, part.size);
            else
                visitGroups<Block::groupSizes.size() - 1>(*part.block, 0, part.size, range, resolutionNs, onEvent,
                                                          onGroup);
        }
    }

private:
    static bool touches(TimeRange events, TimeRange range)
    {
        return events.begin < range.end && events.end >= range.begin;
    }

    template <std::size_t Level>
    static void visitGroups(const Block& block, std::size_t first, std::size_t last, TimeRange range,
                            DurationNs resolutionNs, const auto& onEvent, const auto& onGroup)
    {
        constexpr std::size_t groupSize = Block::groupSizes[Level];
        for (std::size_t begin = first; begin < last; begin += groupSize) {
            const EventGroup& group = block.groups(Level)[begin / groupSize];
            const std::size_t end = std::min(begin + groupSize, last);
            if (!touches(group.range, range))
                continue;
            if (group.range.length() <= resolutionNs) {
                onGroup(group, end - begin);
            } else if constexpr (Level > 0) {
                visitGroups<Level - 1>(block, begin, end, range, resolutionNs, onEvent, onGroup);
            } else {
                for (std::size_t i = begin; i < end && block.startNs(i) < range.end; ++i) {
                    if (block.endNs(i) > range.begin || block.startNs(i) >= range.begin)
                        onEvent(block.event(i));
                }
            }
        }
    }

    std::vector<Part> m_parts;
};

} // namespace wg
