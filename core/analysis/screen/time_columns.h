#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <cmath>

namespace wg {

/// A stretch of time cut into equal columns, such as pixels. A column may be shorter than a nanosecond.
struct TimeColumns {
    double beginNs = 0;
    double columnNs = 1;
    int count = 0;

    static TimeColumns over(TimeRange range, int count)
    {
        return {static_cast<double>(range.begin), static_cast<double>(std::max<DurationNs>(range.length(), 1)) / count,
                count};
    }

    /// In columns from the beginning; it may lie outside them.
    double position(TimeNs time) const { return (static_cast<double>(time) - beginNs) / columnNs; }
    TimeNs timeAt(double position) const { return std::llround(std::floor(beginNs + position * columnNs)); }
    TimeRange range() const { return {timeAt(0), timeAt(count) + 1}; }
    DurationNs duration(double columns) const { return static_cast<DurationNs>(columns * columnNs); }
};

} // namespace wg
