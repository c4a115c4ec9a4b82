#pragma once

#include "core/analysis/ranks/rank_steps.h"
#include "core/analysis/ranks/rank_table.h"

#include <QImage>
#include <QWidget>

namespace wg::ui {

/// Ranks from top to bottom and steps from left to right. Where several cells share a pixel, the largest shows.
class HeatMap : public QWidget {
public:
    using Value = float RankSteps::Cell::*;

    /// `chosen` hears of a click on a cell, or of Enter on the one that the arrow keys have reached.
    explicit HeatMap(std::function<void(std::size_t rank, TimeRange time)> chosen);

    void setMap(std::shared_ptr<const RankSteps> map, std::shared_ptr<const RankTable> ranks);
    void setValue(Value value);

    QRectF rectOf(std::size_t rank, std::size_t column) const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Place {
        std::size_t rank = 0;
        std::size_t column = 0;
    };

    bool isEmpty() const { return !m_map || m_map->cells.empty(); }
    QRect plot() const;
    double shareAt(Place place) const;
    Place largestOf(Place first, Place end) const;
    Place placeAt(QPoint point) const;
    QColor colorOf(double share) const;
    QString nameOf(std::size_t column) const;
    void paintCells(QPainter& painter);
    void paintAxes(QPainter& painter) const;

    std::function<void(std::size_t, TimeRange)> m_chosen;
    std::shared_ptr<const RankSteps> m_map;
    std::shared_ptr<const RankTable> m_ranks;
    Value m_value = &RankSteps::Cell::causedNs;
    double m_fullShare = 1;
    std::optional<Place> m_current;
    QImage m_cells; ///< As last painted, with the colour that they were mixed from.
    QColor m_cellsSurface;
};

} // namespace wg::ui
