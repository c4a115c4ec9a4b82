#pragma once

#include "ui/timeline/timeline_view.h"

namespace wg::ui {

/// The whole run in one strip: how busy its GPUs were, where the matches of a search are, and which part a view
/// shows. Drag that part or its edges, drag out a new one, or click to go there.
class OverviewStrip : public QWidget {
public:
    static constexpr int parts = 1024;

    struct Activity {
        TimeRange range;
        std::vector<float> busy; ///< Over equal parts of `range`.
    };

    explicit OverviewStrip(TimelineView& view);

    void setActivity(Activity activity);
    void setMatches(MatchProfile matches);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    enum class Grip : std::uint8_t { Outside, Inside, Left, Right };

    ScreenArea whole() const;
    QRect window() const;
    Grip gripAt(double x) const;
    void paintActivity(const ScreenArea& area);

    TimelineView& m_view;
    Activity m_activity;
    MatchProfile m_matches;
    Raster m_raster;
    Raster::Strip m_strip;
    Grip m_grip = Grip::Outside;
    bool m_dragged = false;
    double m_pressedX = 0;
    Viewport m_pressedView;
};

} // namespace wg::ui
