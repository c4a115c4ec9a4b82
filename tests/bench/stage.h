#pragma once

#include "ui/timeline/timeline_page.h"
#include "ui/timeline/timeline_widget.h"

namespace wg::bench {

/// The real document and timeline page at 1920×1080, painted in software. The application must exist.
struct Stage {
    Stage();

    ui::TimelineView& view() const { return page.timeline().view(); }

    /// Whether the last frame shows the finished run.
    bool showsAll() const { return shown && shown->state != RunState::Growing; }

    ui::Document document;
    ui::TimelinePage page{document};
    RunPtr shown; ///< The snapshot in the last frame.
    std::size_t frames = 0;
};

/// Runs the event loop, asleep when there is nothing to do, until `done`. Returns the longest time for which it did not
/// answer.
DurationNs runUntil(const std::function<bool()>& done);

/// The value that `share` of them do not exceed, in milliseconds. `times` must not be empty.
double percentileMs(std::vector<DurationNs> times, double share);

} // namespace wg::bench
