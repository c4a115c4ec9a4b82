#pragma once

#include "core/store/row.h"

#include <bit>

// What Row::visit() finds, level by level instead of in time order. In a large run nearly every step down from a group
// misses the cache. Going depth first waits for those misses one after another; here a whole level's are asked for
// before the first is needed.

namespace wg {

class LevelWalk {
public:
    /// Calls `onGroup(const EventGroup&)` in any order, then `onEvent(const Block&, std::size_t index)` in time order.
    static void over(const Row& row, TimeRange range, DurationNs resolutionNs, const auto& onEvent, const auto& onGroup)
    {
        thread_local std::vector<Stretch> open;
        thread_local std::vector<Stretch> below;
        const auto mustOpen = [&](const EventGroup& group) {
            if (group.range.begin >= range.end || group.range.end < range.begin)
                return false;
            if (group.range.length() > resolutionNs)
                return true;
            onGroup(group);
            return false;
        };
        open.clear();
        for (const Row::Part& part : row.partsNear(range)) {
            if (mustOpen(part.whole))
                open.push_back({part.block.get(), 0, part.size});
        }
        for (std::size_t level = Block::groupSizes.size(); level-- > 0;) {
            const std::size_t size = Block::groupSizes[level];
            below.clear();
            inTurn(
                open, [&](const Stretch& stretch) { prefetch(stretch.groups(level)); },
                [&](const Stretch& stretch) {
                    for (std::size_t at = stretch.begin; const EventGroup& group : stretch.groups(level)) {
                        if (mustOpen(group))
                            below.push_back({stretch.block, at, std::min(at + size, stretch.end)});
                        at += size;
                    }
                });
            open.swap(below);
        }
        inTurn(open, fetchEvents, [&](const Stretch& stretch) {
            const Block& block = *stretch.block;
            for (std::size_t i = stretch.begin; i < stretch.end && block.startNs(i) < range.end; ++i) {
                if (block.endNs(i) > range.begin || block.startNs(i) >= range.begin)
                    onEvent(block, i);
            }
        });
    }

private:
    /// The events of a group, or of a block, that is too long to stand as one.
    struct Stretch {
        const Block* block;
        std::size_t begin;
        std::size_t end;

        [[gnu::always_inline]] std::span<const EventGroup> groups(std::size_t level) const
        {
            const int bits = std::countr_zero(Block::groupSizes[level]);
            return block->groups(level).subspan(begin >> bits, ((end - 1 - begin) >> bits) + 1);
        }
    };
    static_assert(std::ranges::all_of(Block::groupSizes, std::has_single_bit<std::size_t>));

    /// Few enough at a time that what was fetched is still in the first cache when it is used.
    static void inTurn(std::span<const Stretch> all, const auto& fetch, const auto& use)
    {
        constexpr std::size_t atOnce = 32;
        for (std::size_t first = 0; first < all.size(); first += atOnce) {
            const std::span<const Stretch> some = all.subspan(first, std::min(atOnce, all.size() - first));
            for (const Stretch& stretch : some)
                fetch(stretch);
            for (const Stretch& stretch : some)
                use(stretch);
        }
    }

    [[gnu::always_inline]] static void prefetch(std::span<const EventGroup> groups)
    {
        constexpr std::size_t perLine = 64 / sizeof(EventGroup);
        for (std::size_t i = 0; i < groups.size(); i += perLine)
            __builtin_prefetch(&groups[i]);
        __builtin_prefetch(&groups.back());
    }

    /// Reads that nothing waits for, since a block keeps its columns' addresses to itself.
    static void fetchEvents(const Stretch& stretch)
    {
        const Block& block = *stretch.block;
        const std::size_t last = stretch.end - 1;
        [[maybe_unused]] const volatile std::int64_t read =
            block.endNs(stretch.begin) ^ block.startNs((stretch.begin + last) / 2) ^ block.endNs(last) ^
            block.type(stretch.begin).index() ^ block.type(last).index();
    }
};

} // namespace wg
