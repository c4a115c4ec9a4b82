#pragma once

#include "core/analysis/screen/event_facts.h"
#include "core/analysis/screen/event_search.h"
#include "ui/timeline/drawing/scene.h"

// Between places on the screen and things in the run. None of it depends on what was last painted.

namespace wg::ui {

/// An event in a lane, or a gap of a GPU. It stays good in later snapshots.
struct Pick {
    LaneKey lane;
    Event event; ///< For a gap, the work that ends it.
    std::optional<TimeRange> gap;

    static Pick of(const Run& run, const Event& event)
    {
        return {{LaneRole::Events, run[event.type].lane.index()}, event};
    }

    TimeRange range() const { return gap.value_or(event.range()); }
    bool projected() const { return lane.role == LaneRole::Projection; }
    bool operator==(const Pick&) const = default;
};

/// A launch and its work.
struct Link {
    Pick launch;
    std::vector<Pick> work;
};

std::optional<Pick> pickAt(const Scene& scene, const ScreenArea& area, QPointF point);

/// The event after or before `from` in the same row, or without one, the first or last in view in the lane.
std::optional<Pick> pickBeside(const LaneEntry& lane, const std::optional<Pick>& from, TimeRange view,
                               Direction direction);

/// Where it is, on the screen or off it.
std::optional<QRectF> rectOf(const Scene& scene, const ScreenArea& area, const Pick& pick);

/// From either end.
std::optional<Link> linkOf(const Run& run, const Pick& pick);

/// What to say beside the pointer: of `pick` if there is one, else of a track's value, a pause or a loss.
std::optional<Facts> hoverFacts(const Scene& scene, const ScreenArea& area, QPointF point,
                                const std::optional<Pick>& pick);

} // namespace wg::ui
