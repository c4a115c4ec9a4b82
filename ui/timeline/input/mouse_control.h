#pragma once

#include "ui/timeline/timeline_view.h"

class QContextMenuEvent;
class QHelpEvent;

namespace wg::ui {

/// What the mouse and the touchpad do in a timeline. It belongs to the view.
class MouseControl : public QObject {
public:
    explicit MouseControl(TimelineView& view) : QObject(&view), m_view(view) {}

    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    enum class Drag : std::uint8_t { None, Pan, Range, Lane };

    void press(const QMouseEvent& event);
    void move(QPointF point);
    void release(QPointF point);
    void click(QPointF point);
    void wheel(const QWheelEvent& event);
    void showMenu(const QContextMenuEvent& event);
    void showHelp(const QHelpEvent& event);

    const LaneEntry* laneAt(QPointF point) const;
    const LaneEntry* dropTarget(QPointF point) const;
    std::optional<int> dropLine(QPointF point) const;
    TimeNs snappedTime(QPointF point) const;
    void zoom(double factor, double x);

    TimelineView& m_view;
    Drag m_drag = Drag::None;
    bool m_dragged = false; ///< The press has moved too far to be a click.
    QPointF m_pressed;
    QPointF m_last;
    TimeNs m_anchorNs = 0;
    LaneKey m_lane;
};

} // namespace wg::ui
