#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace wg {

/// When capture was on. Data that is read some time after it was made is judged by this, not by the present state.
class CapturedTimes {
public:
    void open(TimeNs time)
    {
        const std::scoped_lock lock(m_mutex);
        m_ranges.push_back({time, INT64_MAX});
    }

    /// Follows an open().
    void close(TimeNs time)
    {
        const std::scoped_lock lock(m_mutex);
        m_ranges.back().end = time;
    }

    bool overlaps(TimeRange range) const
    {
        const std::scoped_lock lock(m_mutex);
        const auto first = std::partition_point(m_ranges.begin(), m_ranges.end(),
                                                [&](TimeRange captured) { return captured.end <= range.begin; });
        return first != m_ranges.end() && first->begin <= range.end;
    }

private:
    mutable std::mutex m_mutex;
    std::vector<TimeRange> m_ranges;
};

} // namespace wg
