#pragma once

#include "core/analysis/time/step_times.h"

#include <QWidget>

namespace wg::ui {

/// Every step as a bar that is split into its phases. A click or the arrow keys choose one.
class StepBars : public QWidget {
    Q_OBJECT

public:
    StepBars();

    /// `steps` belongs to `run`. Null shows nothing.
    void setSteps(RunPtr run, const Steps* steps, StepSplits splits);
    void setChosen(std::optional<std::size_t> step);

    std::size_t barCount() const { return m_splits.steps.size(); }

    /// The full height of the chart that belongs to a bar.
    QRectF slotOf(std::size_t bar) const;

Q_SIGNALS:
    void chosen(std::size_t step);
    /// A double click or Enter.
    void activated(std::size_t step);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF plot() const;
    std::optional<std::size_t> barAt(QPointF point) const;
    double yOf(double timeNs) const;
    void paintAxes(QPainter& painter) const;
    void paintBar(QPainter& painter, std::size_t bar) const;
    QString describe(std::size_t bar) const;

    RunPtr m_run;
    const Steps* m_steps = nullptr;
    StepSplits m_splits;
    double m_topNs = 1;
    std::optional<std::size_t> m_chosenBar;
};

} // namespace wg::ui
