#pragma once

#include "core/analysis/screen/track_index.h"
#include "ui/timeline/lane_layout.h"
#include "ui/timeline/viewport.h"

#include <QRect>

namespace wg::ui {

using Projections = std::shared_ptr<const std::vector<ProjectedLane>>;

/// All that a timeline can show of one run, whatever part of it is on screen.
class Scene {
public:
    /// `run` is the first snapshot or a later one of the same run.
    void setRun(RunPtr run);
    void setProjections(Projections projections);

    /// Calls `change(LaneArrangement&)`. Like the two above, it ends the life of the layout's entries.
    void rearrange(const auto& change)
    {
        change(m_arrangement);
        layOut();
    }

    /// Null before the first snapshot.
    const RunPtr& run() const { return m_run; }
    const LaneLayout& layout() const { return m_layout; }
    const TrackIndex& trackIndex(std::size_t track) const { return m_trackIndexes[track]; }

    /// The text on a type's events.
    const std::string& label(TypeId type) const;

    /// For host samples: the one type that stands for all with the same label and state.
    TypeId alike(TypeId sample) const { return describe(sample).second; }

private:
    using SampleLabels = std::map<std::pair<std::string, bool>, TypeId>;

    const SampleLabels::value_type& describe(TypeId sample) const;
    void layOut();

    RunPtr m_run;
    Projections m_projections = std::make_shared<std::vector<ProjectedLane>>();
    LaneArrangement m_arrangement;
    LaneLayout m_layout;
    std::vector<TrackIndex> m_trackIndexes;

    // Describing a stack takes a while, so it is done on first sight.
    mutable SampleLabels m_sampleLabels;
    mutable std::vector<const SampleLabels::value_type*> m_labelsByType;
};

/// The part of a scene that is on screen, and where. Lengths are in logical pixels.
struct ScreenArea {
    static constexpr int headerWidth = 224;
    static constexpr int rulerHeight = 26;

    Viewport view;
    QSize size;
    double scale = 1; ///< Device pixels in a logical one.
    int scrollY = 0;

    QRect plot() const
    {
        return {headerWidth, rulerHeight, std::max(size.width() - headerWidth, 1),
                std::max(size.height() - rulerHeight, 1)};
    }

    /// A time far off the screen gives a place just far enough off it.
    double x(TimeNs time) const;
    TimeNs timeAt(double x) const { return view.columns(plot().width()).timeAt(x - headerWidth); }

    /// The height of the pinned lanes, or 0 if they are too many to hold still.
    int frozenHeight(const LaneLayout& layout) const;
    int top(const LaneLayout& layout, const LaneEntry& entry) const;
    const LaneEntry* entryAt(const LaneLayout& layout, int y) const;
};

} // namespace wg::ui
