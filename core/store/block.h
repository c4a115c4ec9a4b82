#pragma once

#include "core/store/event.h"

#include <array>
#include <mutex>
#include <span>
#include <vector>

namespace wg {

/// Stands for some consecutive events of a row when they are too close together to draw one by one.
struct EventGroup {
    TimeRange range;
    DurationNs busyNs = 0;
    float longestNs = 0;
    TypeId longestType;
};

/// The events of one type in one block.
struct TypeTotal {
    TypeId type;
    std::uint32_t count = 0;
    DurationNs totalNs = 0;
    DurationNs minNs = 0;
    DurationNs medianNs = 0;
    DurationNs maxNs = 0;
    std::uint64_t bytes = 0;
};

/// Reorders `durations`, which must not be empty.
DurationNs medianOf(std::span<DurationNs> durations);

/// Consecutive events of a row, in columns, immutable. An event takes 20 bytes, and its share of the groups 2.3 more.
class Block {
public:
    /// Blocks are cut at this size. Late arrivals can make one up to twice as large.
    static constexpr std::size_t nominalSize = 8192;

    /// The events in a group of each level, finest first.
    static constexpr std::array<std::size_t, 3> groupSizes{16, 128, 1024};

    /// `events` is not empty, is in time order and has no overlaps.
    explicit Block(std::span<const Event> events);

    std::size_t size() const { return m_starts.size(); }
    TimeNs startNs(std::size_t i) const { return m_starts[i]; }
    DurationNs durationNs(std::size_t i) const { return static_cast<DurationNs>(m_durations[i]); }
    TimeNs endNs(std::size_t i) const { return startNs(i) + durationNs(i); }
    TypeId type(std::size_t i) const { return m_types[i]; }
    Event event(std::size_t i) const { return {startNs(i), durationNs(i), type(i), m_correlations[i], m_bytes[i]}; }
    std::span<const TypeId> types() const { return m_types; }
    std::span<const std::uint32_t> correlations() const { return m_correlations; }

    /// The index of the first event that starts at or after `time`, or size().
    std::size_t firstStartingFrom(TimeNs time) const;

    /// Group i of a level covers the events from i * groupSizes[level].
    std::span<const EventGroup> groups(std::size_t level) const { return m_groups[level]; }
    const EventGroup& whole() const { return m_whole; }

    /// False means that no event here has a correlation id in [first, last].
    bool mayHoldCorrelations(std::uint32_t first, std::uint32_t last) const
    {
        return first <= m_maxCorrelation && last >= m_minCorrelation;
    }

    std::uint32_t minCorrelation() const { return m_minCorrelation; }
    std::uint32_t maxCorrelation() const { return m_maxCorrelation; }

    /// Computed on first use, from any thread.
    std::span<const TypeTotal> totals() const;

    /// The totals of the events from `first` up to `last`. Costs a pass over them.
    std::vector<TypeTotal> totalsOf(std::size_t first, std::size_t last) const;

private:
    /// 64-bit values in two halves, each of which takes no memory while it is all zeros.
    class WideColumn {
    public:
        void set(std::size_t index, std::uint64_t value, std::size_t size);
        std::uint64_t operator[](std::size_t i) const
        {
            return (m_low.empty() ? 0 : m_low[i]) | (m_high.empty() ? 0 : std::uint64_t{m_high[i]} << 32);
        }

    private:
        std::vector<std::uint32_t> m_low;
        std::vector<std::uint32_t> m_high;
    };

    std::vector<TimeNs> m_starts;
    WideColumn m_durations;
    std::vector<TypeId> m_types;
    std::vector<std::uint32_t> m_correlations;
    WideColumn m_bytes;
    std::array<std::vector<EventGroup>, groupSizes.size()> m_groups;
    EventGroup m_whole;
    std::uint32_t m_minCorrelation = UINT32_MAX;
    std::uint32_t m_maxCorrelation = 0;
    mutable std::once_flag m_totalsComputed;
    mutable std::vector<TypeTotal> m_totals;
};

} // namespace wg
