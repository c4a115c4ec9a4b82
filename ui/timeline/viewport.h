#pragma once

#include "core/analysis/screen/time_columns.h"

#include <string>
#include <vector>

namespace wg::ui {

/// The stretch of time on screen. It is fractional, so that many small steps neither drift nor stick.
struct Viewport {
    static constexpr double minLengthNs = 10;

    double beginNs = 0;
    double lengthNs = second;

    /// `margin` is the share of the range's length to add on either side.
    static Viewport of(TimeRange range, double margin = 0);

    double endNs() const { return beginNs + lengthNs; }
    TimeRange range() const { return columns(1).range(); }
    TimeColumns columns(int count) const { return {beginNs, lengthNs / std::max(count, 1), std::max(count, 1)}; }

    /// The time at `anchor`, a share of the width, stays in place. A factor below 1 zooms in.
    Viewport zoomed(double factor, double anchor) const;
    Viewport panned(double widths) const { return {beginNs + widths * lengthNs, lengthNs}; }

    /// The nearest view that stays on `bounds`, with a little room beyond its ends.
    Viewport within(TimeRange bounds) const;

    /// The nearest view in which `range` is whole and wide enough to see.
    Viewport revealing(TimeRange range) const;

    bool operator==(const Viewport&) const = default;
};

/// Round times to mark on the axis. Deep in a run their labels count from `base`, to stay short.
struct Ruler {
    struct Tick {
        TimeNs timeNs = 0;
        std::string label; ///< Empty for a minor tick.
    };

    std::string base; ///< Empty if the labels count from the start of the run.
    std::vector<Tick> ticks;

    static Ruler of(const Viewport& view, int maxLabels);
};

} // namespace wg::ui
