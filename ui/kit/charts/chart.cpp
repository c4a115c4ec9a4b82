#include "ui/kit/charts/chart.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QAreaSeries>
#include <QBoxLayout>
#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QPainterPath>
#include <QScatterSeries>
#include <QToolTip>

#include <cmath>
#include <ranges>

namespace wg::ui {
namespace {

constexpr int shortestDrag = 4;

// Qt's own axes cannot put units on their labels, so every axis is linear here and logarithms are taken first.
double toChart(const Plot::Axis& axis, double value)
{
    const double within = std::isnan(value) ? axis.min : std::clamp(value, axis.min, axis.max);
    return axis.logarithmic ? std::log10(within) : within;
}

bool isUsable(const Plot::Axis& axis)
{
    return std::isfinite(axis.max - axis.min) && axis.max > axis.min && (!axis.logarithmic || axis.min > 0);
}

QCategoryAxis* makeAxis(const Plot::Axis& axis, int tickCount)
{
    auto* result = new QCategoryAxis;
    const double min = toChart(axis, axis.min);
    const double max = toChart(axis, axis.max);
    result->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    result->setStartValue(min - (max - min));
    for (const Tick& tick : ticksOf(axis, tickCount))
        result->append(tick.label.toHtmlEscaped(), toChart(axis, tick.value));
    result->setRange(min, max);
    result->setTruncateLabels(false);
    result->setLabelsFont(font(Font::Small));
    result->setLabelsColor(theme().mutedText);
    result->setTitleText(axis.title.toHtmlEscaped());
    result->setTitleFont(font(Font::Small));
    result->setTitleBrush(theme().mutedText);
    result->setGridLineColor(theme().grid);
    result->setLineVisible(false);
    return result;
}

/// `back` runs from the head to the tail.
void paintArrowHead(QPainter& painter, const QLineF& back, const QColor& color)
{
    if (back.length() < 14)
        return;
    const QPointF along = (back.p2() - back.p1()) / back.length();
    const QPointF across(-along.y(), along.x());
    QPainterPath head(back.p1() + 6 * along);
    head.lineTo(back.p1() + 15 * along + 4.5 * across);
    head.lineTo(back.p1() + 15 * along - 4.5 * across);
    painter.fillPath(head, color);
}

} // namespace

class Chart::View : public QChartView {
public:
    View()
    {
        setRenderHint(QPainter::Antialiasing);
        setFrameShape(QFrame::NoFrame);
        setFocusPolicy(Qt::NoFocus);
        setContextMenuPolicy(Qt::NoContextMenu);
        setViewportUpdateMode(FullViewportUpdate);
        setInteractive(false);
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
        chart()->setMargins({0, 8, 14, 0});
    }

    void present(Plot plot, const QString& message)
    {
        m_plot = std::move(plot);
        m_message = message;
        rebuild();
    }

    const Plot& plot() const { return m_plot; }
    const QString& message() const { return m_message; }

    QPointF positionOf(QPointF value) const
    {
        const auto fraction = [](const Plot::Axis& axis, double v) {
            return (toChart(axis, v) - toChart(axis, axis.min)) / (toChart(axis, axis.max) - toChart(axis, axis.min));
        };
        const QRectF area = chart()->plotArea();
        return {area.left() + fraction(m_plot.x, value.x()) * area.width(),
                area.bottom() - fraction(m_plot.y, value.y()) * area.height()};
    }

protected:
    void resizeEvent(QResizeEvent* event) override
    {
        QChartView::resizeEvent(event);
        if (tickCounts() != m_tickCounts)
            rebuild();
    }

    void drawBackground(QPainter* painter, const QRectF& area) override { painter->fillRect(area, theme().surface); }

    void drawForeground(QPainter* painter, const QRectF&) override
    {
        painter->setPen(theme().mutedText);
        painter->drawText(rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
        const QRectF area = chart()->plotArea();
        if (m_drag)
            painter->fillRect(area & QRectF(m_drag->first, 0, m_drag->second - m_drag->first, height()),
                              theme().selection);
        painter->setFont(ui::font(Font::Small));
        QList<QRectF> taken;
        const auto label = [&](const QString& text, QPointF left, QPointF right) {
            const QString shown = painter->fontMetrics().elidedText(text, Qt::ElideRight, 170);
            const QSizeF size = painter->fontMetrics().size(Qt::TextSingleLine, shown);
            for (const QPointF corner : {left, right - QPointF(size.width(), 0)}) {
                const QRectF box(corner - QPointF(0, size.height() / 2), size);
                const bool free =
                    std::ranges::none_of(taken, [&](const QRectF& other) { return other.intersects(box); });
                if (free && area.adjusted(0, -8, 0, 0).contains(box)) {
                    taken << box;
                    return painter->drawText(box, Qt::TextSingleLine, shown);
                }
            }
        };
        for (const Plot::Dot& dot : m_plot.dots)
            taken << QRectF(positionOf(dot.at) - QPointF(dot.diameter, dot.diameter) / 2,
                            QSizeF(dot.diameter, dot.diameter));
        for (const Plot::Line& line : m_plot.lines) {
            if (line.arrow && line.points.size() == 2)
                paintArrowHead(*painter, {positionOf(line.points[1]), positionOf(line.points[0])}, line.color);
            if (const QPointF end = positionOf(line.points.value(line.points.size() - 1)); !line.label.isEmpty()) {
                // Above the line or under it. Where a dot is in the way it moves along the line: further off, it would
                // seem to name the next one.
                const QPointF back = positionOf(line.points.value(line.points.size() - 2, line.points.back())) - end;
                const qsizetype before = taken.size();
                for (const double along : {0.0, 0.2, 0.4, 0.6}) {
                    for (const int shift : {-8, 8}) {
                        if (const QPointF at = end + along * back; taken.size() == before)
                            label(line.label, at + QPointF(0, shift), at + QPointF(-2, shift));
                    }
                }
            }
        }
        for (const Plot::Dot& dot : m_plot.dots) {
            const QPointF at = positionOf(dot.at);
            const QPointF gap(dot.diameter / 2 + 6, 0);
            painter->setPen(QPen(dot.selected ? theme().text : theme().mutedText, 1.5));
            if (dot.selected)
                painter->drawEllipse(at, dot.diameter / 2 + 3, dot.diameter / 2 + 3);
            const qsizetype before = taken.size();
            for (const QPointF shift : {QPointF(), QPointF(0, 12), QPointF(0, -12), QPointF(0, -20)}) {
                if (!dot.label.isEmpty() && taken.size() == before)
                    label(dot.label, at + gap + shift, at - gap + shift);
            }
        }
    }

    void mousePressEvent(QMouseEvent* event) override
    {
        if (event->button() != Qt::LeftButton)
            return event->ignore();
        if (m_plot.onSpan)
            m_drag = {event->position().x(), event->position().x()};
    }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        if (m_drag) {
            m_drag->second = event->position().x();
            viewport()->update();
        }
        const Plot::Dot* dot = dotAt(event->position());
        viewport()->setCursor(dot != nullptr && dot->onClick ? Qt::PointingHandCursor
                              : m_plot.onSpan                ? Qt::IBeamCursor
                                                             : Qt::ArrowCursor);
        if (QToolTip::isVisible())
            showToolTip(event->pos());
    }

    void mouseReleaseEvent(QMouseEvent* event) override
    {
        // Copies are called, since a callback may replace the plot.
        const auto drag = std::exchange(m_drag, std::nullopt);
        viewport()->update();
        const Plot::Dot* dot = dotAt(event->position());
        if (const auto onSpan = m_plot.onSpan; onSpan && drag && std::abs(drag->second - drag->first) >= shortestDrag)
            onSpan(xAt(std::min(drag->first, drag->second)), xAt(std::max(drag->first, drag->second)));
        else if (const auto onClick = dot != nullptr ? dot->onClick : nullptr;
                 onClick && event->button() == Qt::LeftButton)
            onClick();
        else if (const auto onPoint = m_plot.onPoint; onPoint && event->button() == Qt::LeftButton)
            onPoint(xAt(event->position().x()));
    }

    bool viewportEvent(QEvent* event) override
    {
        if (event->type() != QEvent::ToolTip)
            return QChartView::viewportEvent(event);
        showToolTip(static_cast<QHelpEvent*>(event)->pos());
        return true;
    }

    void wheelEvent(QWheelEvent* event) override { event->ignore(); }

private:
    QSize tickCounts() const { return {width() / 80, height() / 36}; }

    double xAt(double pixel) const
    {
        const QRectF area = chart()->plotArea();
        const double value = std::lerp(toChart(m_plot.x, m_plot.x.min), toChart(m_plot.x, m_plot.x.max),
                                       std::clamp((pixel - area.left()) / area.width(), 0.0, 1.0));
        return m_plot.x.logarithmic ? std::pow(10, value) : value;
    }

    const Plot::Dot* dotAt(QPointF position) const
    {
        const auto distance = [&](const Plot::Dot& dot) { return QLineF(position, positionOf(dot.at)).length(); };
        const auto nearest = std::ranges::min_element(m_plot.dots, {}, distance);
        return nearest != m_plot.dots.end() && distance(*nearest) <= nearest->diameter / 2 + 4 ? &*nearest : nullptr;
    }

    void showToolTip(QPoint position)
    {
        const Plot::Dot* dot = dotAt(position);
        QString text = dot != nullptr ? dot->toolTip : QString();
        if (text.isEmpty() && m_plot.describe && chart()->plotArea().contains(position))
            text = plainToolTip(m_plot.describe(xAt(position.x())));
        QToolTip::showText(mapToGlobal(position), text, this);
    }

    template <class Series = QLineSeries>
    Series* makeSeries(const QList<QPointF>& values, QObject* owner = nullptr) const
    {
        QList<QPointF> points;
        for (const QPointF value : values)
            points << QPointF(toChart(m_plot.x, value.x()), toChart(m_plot.y, value.y()));
        auto* series = new Series(owner);
        series->replace(points);
        return series;
    }

    void rebuild()
    {
        chart()->removeAllSeries();
        for (QAbstractAxis* axis : chart()->axes()) {
            chart()->removeAxis(axis);
            delete axis;
        }
        m_tickCounts = tickCounts();
        viewport()->update();
        if (!m_message.isEmpty())
            return;
        chart()->addAxis(makeAxis(m_plot.x, m_tickCounts.width()), Qt::AlignBottom);
        chart()->addAxis(makeAxis(m_plot.y, m_tickCounts.height()), Qt::AlignLeft);
        const auto add = [this](QAbstractSeries* series) {
            chart()->addSeries(series);
            for (QAbstractAxis* axis : chart()->axes())
                series->attachAxis(axis);
        };
        for (const Plot::Area& area : m_plot.areas) {
            auto* series = new QAreaSeries;
            series->setUpperSeries(makeSeries(area.upper, series));
            if (!area.lower.isEmpty())
                series->setLowerSeries(makeSeries(area.lower, series));
            series->setPen(Qt::NoPen);
            series->setBrush(area.color);
            add(series);
        }
        for (const Plot::Line& line : m_plot.lines) {
            QLineSeries* series = makeSeries(line.points);
            series->setPen(QPen(line.color, 1.5, line.dashed ? Qt::DashLine : Qt::SolidLine));
            add(series);
        }
        for (const Plot::Dot& dot : std::views::reverse(m_plot.dots)) {
            auto* series = makeSeries<QScatterSeries>({dot.at});
            series->setMarkerSize(dot.diameter);
            series->setBrush(dot.color);
            series->setPen(theme().surface);
            add(series);
        }
        chart()->layout()->activate();
    }

    Plot m_plot;
    QString m_message = " ";
    QSize m_tickCounts;
    std::optional<std::pair<double, double>> m_drag;
};

Chart::Chart(const QString& name) : m_view(new View)
{
    setObjectName(name);
    setAccessibleName(name);
    setMinimumSize(160, 100);
    m_view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_view);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    offerImageMenu(this, name);
}

void Chart::setPlot(Plot plot)
{
    if (isUsable(plot.x) && isUsable(plot.y))
        m_view->present(std::move(plot), {});
    else
        setMessage("These values cannot be drawn.");
}

void Chart::setMessage(const QString& message)
{
    m_view->present({}, message.isEmpty() ? " " : message);
}

const Plot& Chart::plot() const
{
    return m_view->plot();
}

const QString& Chart::message() const
{
    return m_view->message();
}

QWidget* Chart::canvas() const
{
    return m_view->viewport();
}

QPoint Chart::positionOf(QPointF value) const
{
    return m_view->positionOf(value).toPoint();
}

} // namespace wg::ui
