#pragma once

#include "ui/timeline/timeline_view.h"

#include <QElapsedTimer>
#include <QTimer>

#include <set>

namespace wg::ui {

/// What keys do in a timeline. W, A, S and D move the view for as long as they are held. It belongs to the view.
class KeyControl : public QObject {
public:
    explicit KeyControl(TimelineView& view);

    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool press(const QKeyEvent& event);
    bool pressOnLane(const QKeyEvent& event);
    void glide(const std::set<int>& keys, double seconds);
    void stepLane(int step, bool carry);
    void stepEvent(Direction direction);

    TimelineView& m_view;
    std::set<int> m_held;
    QTimer m_timer;
    QElapsedTimer m_sinceGlide;
};

} // namespace wg::ui
