#pragma once

#include "core/base/time.h"

#include <span>
#include <vector>

namespace wg {

/// The union of ranges that come in order of start, when only its length matters. It takes no memory.
struct RunningUnion {
    TimeNs until = TimeRange::all().begin;
    DurationNs totalNs = 0;

    /// Returns the part of `range` that no earlier one covers.
    TimeRange add(TimeRange range)
    {
        const TimeRange added{range.begin > until ? range.begin : until, range.end};
        totalNs += added.length();
        until = range.end > until ? range.end : until;
        return added;
    }
};

/// A set of times, as sorted ranges that neither overlap nor touch. A query is a binary search.
class IntervalSet {
public:
    IntervalSet() = default;

    /// The ranges may come in any order, and may overlap.
    explicit IntervalSet(std::vector<TimeRange> ranges);

    /// `range` must begin no earlier than the last one added.
    void append(TimeRange range);

    std::span<const TimeRange> ranges() const { return m_ranges; }
    bool empty() const { return m_ranges.empty(); }

    /// The whole of each range that overlaps `range`.
    std::span<const TimeRange> overlapping(TimeRange range) const;

    DurationNs length() const { return lengthBefore(TimeRange::all().end); }
    DurationNs lengthBefore(TimeNs time) const;
    DurationNs lengthWithin(TimeRange range) const
    {
        return range.empty() ? 0 : lengthBefore(range.end) - lengthBefore(range.begin);
    }

    IntervalSet within(TimeRange range) const;
    IntervalSet united(const IntervalSet& other) const;
    IntervalSet without(const IntervalSet& other) const;

private:
    std::vector<TimeRange> m_ranges;
    std::vector<DurationNs> m_earlierNs; ///< For each range, the length of those before it.
};

} // namespace wg
