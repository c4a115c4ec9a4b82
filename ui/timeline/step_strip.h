#pragma once

#include "core/base/time.h"

#include <QWidget>
#include <optional>

namespace wg::ui {

class TimelineView;

/// The steps, on a view's time axis. A click selects one, and a double click zooms to it.
class StepStrip : public QWidget {
public:
    explicit StepStrip(TimelineView& view);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    std::optional<TimeRange> stepAt(double x) const;

    TimelineView& m_view;
};

} // namespace wg::ui
