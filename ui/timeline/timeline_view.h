#pragma once

#include "core/model/critical_path.h"
#include "core/model/job/rank_arrows.h"
#include "ui/timeline/drawing/scene_painter.h"
#include "ui/timeline/input/pick.h"

#include <QWidget>

class QScrollBar;

namespace wg::ui {

/// The ruler and the lanes of one run. It knows no document, so any number can stand side by side; to link their zoom,
/// connect each one's viewMoved() to the other's setViewport().
class TimelineView : public QWidget {
    Q_OBJECT

public:
    /// What the pointer is doing, for the overlay.
    struct Pointer {
        std::optional<QPointF> position;
        bool dragging = false;
        std::optional<TimeRange> range; ///< Being dragged out.
        std::optional<int> dropY;       ///< Of a lane being dragged.
    };

    /// What the model of the run adds to its events.
    struct Marks {
        std::shared_ptr<const Steps> steps;
        std::shared_ptr<const PathMarks> path;
        bool showsCriticalPath = true;
    };

    explicit TimelineView(QWidget* parent = nullptr);

    const std::vector<RankArrow>& rankArrows() const { return m_rankArrows; }
    void setRankArrows(std::vector<RankArrow> arrows);

    /// Forgets the run, and all that the user did in it.
    void clear();

    /// The first snapshot or a later one. Until the user moves, the view follows a live run and fits any other.
    void setRun(RunPtr run, bool live);
    void setProjections(Projections projections);
    const Marks& marks() const { return m_marks; }
    void setMarks(Marks marks);

    /// What to show until the user moves, in place of all the GPU's work.
    void setHome(std::optional<TimeRange> range);

    void setFilter(std::shared_ptr<const TypeFilter> filter);

    const Scene& scene() const { return m_scene; }
    ScreenArea area() const;
    DrawList drawList() const { return DrawList::of(m_scene, area()); }

    const Viewport& viewport() const { return m_view; }
    /// Moves the view as the user would, which stops it following.
    void setViewport(const Viewport& view);
    /// Lets the view go to these times too, outside the run, so that it can follow the view of a longer one.
    void setReach(TimeRange reach) { m_reach = reach; }
    void showAll();
    /// Zooms to the picked event or gap, or else to the selected range.
    void zoomToSelection();

    bool isLive() const { return m_live; }
    bool isFollowing() const { return m_live && m_following; }
    void setFollowing(bool following);

    const std::optional<Pick>& picked() const { return m_picked; }
    const std::optional<Link>& link() const { return m_link; }
    void pick(const std::optional<Pick>& pick);
    /// Picks it and brings it into view, opening a folded group if need be.
    void reveal(const Pick& pick);
    /// Opens the groups of a process and its GPU, and scrolls its streams to the top.
    void revealRank(ProcessId process, DeviceId device);
    /// From a launch to its work, or back.
    void followLink();

    const std::optional<TimeRange>& range() const { return m_range; }
    void setRange(std::optional<TimeRange> range);
    /// Sets it and tells of it.
    void chooseRange(std::optional<TimeRange> range);

    /// The lane that keys act on; null if there is none.
    const LaneEntry* currentLane() const;
    void setCurrentLane(LaneKey lane);
    void toggleFolded(LaneKey lane);
    void togglePinned(LaneKey lane);
    /// Puts a lane at the place of a sibling.
    void moveLane(LaneKey lane, LaneKey target);
    void resetLanes();
    void scrollBy(int pixels);

    const Pointer& pointer() const { return m_pointer; }
    void setPointer(const Pointer& pointer);

Q_SIGNALS:
    /// For any reason.
    void viewChanged();
    /// By the user, or by setViewport().
    void viewMoved(const wg::ui::Viewport& view);
    void followingChanged();
    void pickChanged();
    void rangeChosen(std::optional<wg::TimeRange> range);
    /// After a frame with new content was painted.
    void painted();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void changeView(const Viewport& view);
    void follow();
    void goHome();
    void layoutChanged();
    void scrollToShow(int top, int bottom);
    void invalidate();
    void paintOverlay(QPainter& painter);

    Scene m_scene;
    ScenePainter m_painter;
    QScrollBar* m_scrollBar;
    Viewport m_view;
    std::optional<TimeRange> m_reach;
    std::optional<TimeRange> m_home;
    Marks m_marks;
    std::vector<RankArrow> m_rankArrows;
    bool m_stale = true; ///< The painter's image is out of date.
    bool m_live = false;
    bool m_following = true;
    bool m_moved = false;  ///< The user has chosen a view.
    bool m_moving = false; ///< viewMoved() is being delivered.
    std::optional<Pick> m_picked;
    std::optional<Link> m_link;
    std::optional<TimeRange> m_range;
    std::optional<LaneKey> m_currentLane;
    Pointer m_pointer;
};

} // namespace wg::ui
