#pragma once

#include <QScrollBar>

#include <vector>

namespace wg::ui {

/// A vertical scroll bar whose track shows where the hot rows are.
class HeatBar : public QScrollBar {
public:
    struct Spot {
        int row = 0;
        double heat = 0; ///< From 0 to 1.
    };

    HeatBar();

    void setSpots(std::vector<Spot> spots);
    const std::vector<Spot>& spots() const { return m_spots; }

    /// -1 for none.
    void setCurrentRow(int row);

    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    double pixelsPerRow() const;
    QRectF handle() const;

    std::vector<Spot> m_spots;
    int m_currentRow = -1;
    double m_grabbedRow = 0; ///< Where the pointer holds the handle, from the first row in view.
};

/// From faint amber at 0 to red at 1.
QColor heatColor(double heat);

} // namespace wg::ui
