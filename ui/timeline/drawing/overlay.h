#pragma once

#include "core/model/critical_path.h"
#include "core/model/job/rank_arrows.h"
#include "ui/timeline/input/pick.h"

class QColor;
class QPainter;

namespace wg::ui {

/// Paints what follows the pointer and the selection over a finished frame, so that neither costs a new one.
class Overlay {
public:
    Overlay(QPainter& painter, const Scene& scene, const ScreenArea& area);

    /// A selected time range, with its length on the ruler.
    void range(TimeRange range);
    /// These three are in model_overlay.cpp. A line down the lanes where each step begins, if there is room.
    void stepLines(const StepBounds& steps);
    /// A line under what lies on it.
    void criticalPath(std::span<const Event> events);
    /// An arrow for each wait of one stream for another.
    void waits(std::span<const PathMarks::Wait> waits, bool showCritical);
    void betweenRanks(std::span<const RankArrow> arrows);

    void outline(const Pick& pick, bool selected);
    void arrows(const Link& link, bool selected);

    /// A line down the lanes, with the time on the ruler.
    void cursor(double x);
    void card(const Facts& facts, QPointF pointer);

    void header(const LaneEntry& lane, const QColor& wash, bool offerPin);

    /// Where a dragged lane would land.
    void dropLine(int y);

private:
    void waitArrow(const RankArrow& arrow, const QColor& color);

    void clipToPlot(bool withRuler);
    void chip(const std::string& text, double centre, const QColor& fill, const QColor& ink);

    QPainter& m_painter;
    const Scene& m_scene;
    const ScreenArea& m_area;
};

} // namespace wg::ui
