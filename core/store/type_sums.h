#pragma once

#include "core/store/run.h"

// Throughout core/analysis, an event belongs to a time range if it starts in it.

namespace wg {

/// Adds without overflow, whatever a file claims.
inline void accumulate(DurationNs& sum, DurationNs part)
{
    if (__builtin_add_overflow(sum, part, &sum))
        sum = INT64_MAX;
}

struct TypeSum {
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    std::uint64_t bytes = 0;

    void add(const TypeSum& other)
    {
        count += other.count;
        accumulate(totalNs, other.totalNs);
        bytes += other.bytes;
    }
};

/// The sums of each event type, indexed by TypeId, over the lanes of the given kinds. It merges the blocks' totals,
/// so it does not read the events.
std::vector<TypeSum> sumByType(const Run& run, TimeRange range, std::initializer_list<LaneKind> kinds);

inline std::vector<TypeSum> sumGpuWork(const Run& run, TimeRange range)
{
    return sumByType(run, range, {LaneKind::Stream, LaneKind::OtherStreams});
}

} // namespace wg
