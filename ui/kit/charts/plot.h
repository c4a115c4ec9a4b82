#pragma once

#include <QColor>
#include <QList>
#include <QPointF>
#include <QString>

#include <functional>

namespace wg::ui {

/// What a Chart draws: plain data, already reduced to a few hundred points.
struct Plot {
    struct Axis {
        double min = 0;
        double max = 1;
        std::string unit; ///< As formatQuantity() takes it.
        bool logarithmic = false;
        bool whole = false; ///< Ticks only at whole numbers.
        QString title;
    };

    /// Filled from `lower`, or from the bottom, up to `upper`.
    struct Area {
        QList<QPointF> upper;
        QList<QPointF> lower;
        QColor color;

        /// Adds a flat step, as of a histogram.
        void addStep(double from, double to, double height) { upper << QPointF(from, height) << QPointF(to, height); }
    };

    struct Line {
        QList<QPointF> points;
        QColor color;
        bool dashed = false;
        QString label;      ///< Drawn above its right end.
        bool arrow = false; ///< Its end has a head, which stops short of a dot there.
    };

    struct Dot {
        QPointF at;
        QColor color;
        double diameter = 7;
        bool selected = false;
        QString label;   ///< Drawn beside it, if there is room. Earlier dots come first.
        QString toolTip; ///< From plainToolTip().
        std::function<void()> onClick;
    };

    Axis x;
    Axis y;
    std::vector<Area> areas;
    std::vector<Line> lines;
    std::vector<Dot> dots;

    /// Plain text for the tooltip at a value of x.
    std::function<QString(double x)> describe;
    /// If set, dragging across the chart chooses a span of x.
    std::function<void(double from, double to)> onSpan;
    /// If set, a click that is on no dot chooses a value of x.
    std::function<void(double x)> onPoint;
};

struct Tick {
    double value = 0;
    QString label;
};

/// About `count` round values within the axis, with labels that tell them apart.
std::vector<Tick> ticksOf(const Plot::Axis& axis, int count);

/// An axis that holds `low` and `high` with a little room. A linear one reaches down to zero.
Plot::Axis axisAround(double low, double high, const std::string& unit, bool logarithmic = false);

} // namespace wg::ui
