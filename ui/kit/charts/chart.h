#pragma once

#include "ui/kit/charts/plot.h"

#include <QWidget>

namespace wg::ui {

/// Draws a Plot with Qt Charts, with tooltips, clicks, and a context menu to save it. A plot holds colours, so set it
/// again when the theme changes.
class Chart : public QWidget {
    Q_OBJECT

public:
    /// `name` is suggested for a saved picture.
    explicit Chart(const QString& name);

    void setPlot(Plot plot);
    /// Instead of a plot: why there is none.
    void setMessage(const QString& message);

    const Plot& plot() const;
    const QString& message() const;

    /// The widget that takes the mouse, and where a pair of values lies in it.
    QWidget* canvas() const;
    QPoint positionOf(QPointF value) const;

private:
    class View;
    View* m_view;
};

} // namespace wg::ui
