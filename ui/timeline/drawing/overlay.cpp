#include "ui/timeline/drawing/overlay.h"

#include "core/base/units.h"
#include "ui/kit/theme/icons.h"
#include "ui/timeline/drawing/scene_painter.h"

#include <QPainter>
#include <QPainterPath>

namespace wg::ui {
namespace {

constexpr std::size_t maxArrows = 12;
constexpr std::size_t maxOutlines = 400;
constexpr int maxCardWidth = 440;

QString oneLine(const std::string& text)
{
    constexpr std::size_t maxBytes = 200;
    return QString::fromStdString(text.substr(0, maxBytes)).simplified();
}

} // namespace

Overlay::Overlay(QPainter& painter, const Scene& scene, const ScreenArea& area)
    : m_painter(painter), m_scene(scene), m_area(area)
{
    m_painter.setRenderHint(QPainter::Antialiasing);
}

void Overlay::clipToPlot(bool withRuler)
{
    m_painter.setClipRect(m_area.plot().adjusted(0, withRuler ? -ScreenArea::rulerHeight : 0, 0, 0));
}

void Overlay::chip(const std::string& text, double centre, const QColor& fill, const QColor& ink)
{
    m_painter.setFont(font(Font::Small));
    const QString label = QString::fromStdString(text);
    const double width = m_painter.fontMetrics().horizontalAdvance(label) + 14;
    const double left =
        std::max<double>(std::min(centre - width / 2, m_area.size.width() - width), ScreenArea::headerWidth);
    const QRectF rect(std::round(left), 3, width, ScreenArea::rulerHeight - 8);
    m_painter.setPen(Qt::NoPen);
    m_painter.setBrush(fill);
    m_painter.drawRoundedRect(rect, 4, 4);
    m_painter.setPen(ink);
    m_painter.drawText(rect, Qt::AlignCenter, label);
}

void Overlay::range(TimeRange range)
{
    const QRect plot = m_area.plot();
    const int left = static_cast<int>(std::lround(m_area.x(range.begin)));
    const int right = static_cast<int>(std::lround(m_area.x(range.end)));
    if (right < plot.left() || left > plot.right())
        return;
    clipToPlot(true);
    m_painter.fillRect(QRect(left, 0, right - left, m_area.size.height()), withAlpha(theme().accent, 0.1));
    m_painter.fillRect(QRect(left, ScreenArea::rulerHeight / 2 - 2, right - left, 2), theme().accent);
    for (const int x : {left, right})
        m_painter.fillRect(QRect(x, 3, 1, m_area.size.height()), theme().accent);
    chip(formatDuration(static_cast<double>(range.length())),
         (std::max(left, plot.left()) + std::min(right, plot.right())) / 2.0, theme().accent, theme().onAccent);
}

void Overlay::outline(const Pick& pick, bool selected)
{
    const auto rect = rectOf(m_scene, m_area, pick);
    if (!rect)
        return;
    clipToPlot(false);
    if (pick.gap && selected)
        m_painter.fillRect(QRectF(rect->left(), 0, rect->width(), m_area.size.height()).toRect(),
                           withAlpha(theme().warning, 0.12));
    // What has scrolled under the pinned lanes is hidden.
    if (!m_scene.layout().find(pick.lane)->pinned())
        m_painter.setClipRect(m_area.plot().adjusted(0, m_area.frozenHeight(m_scene.layout()), 0, 0));
    m_painter.setBrush(Qt::NoBrush);
    m_painter.setPen(QPen(withAlpha(theme().text, selected ? 1 : 0.6), selected ? 2 : 1));
    const double out = selected ? 0 : 0.5;
    m_painter.drawRoundedRect(QRectF(rect->toRect()).adjusted(-out, -out, out, out), 2, 2);
}

void Overlay::arrows(const Link& link, bool selected)
{
    const auto launch = rectOf(m_scene, m_area, link.launch);
    if (!launch)
        return;
    outline(link.launch, false);
    for (std::size_t i = 0; i < link.work.size() && i < (selected ? maxOutlines : maxArrows); ++i)
        outline(link.work[i], false);

    clipToPlot(false);
    const QColor color = withAlpha(theme().text, selected ? 0.9 : 0.5);
    for (std::size_t i = 0; i < std::min(link.work.size(), maxArrows); ++i) {
        const auto work = rectOf(m_scene, m_area, link.work[i]);
        if (!work)
            continue;
        const bool up = work->top() < launch->top();
        const double sign = up ? 1 : -1;
        const QPointF from(launch->left() + std::min(launch->width() / 2, 6.0), up ? launch->top() : launch->bottom());
        const QPointF tip(work->left() + std::min(work->width() / 2, 6.0), up ? work->bottom() : work->top());
        const QPointF neck = tip + QPointF(0, 6 * sign);
        const QPointF bend(0, std::max(std::abs(from.y() - neck.y()) / 2, 12.0) * sign);
        QPainterPath curve(from);
        curve.cubicTo(from - bend, neck + bend, neck);
        m_painter.strokePath(curve, QPen(color, 1.4));
        m_painter.setPen(Qt::NoPen);
        m_painter.setBrush(color);
        m_painter.drawPolygon(QPolygonF({tip, neck + QPointF(3.5, 0), neck - QPointF(3.5, 0)}));
        m_painter.drawEllipse(from, 2.5, 2.5);
    }
}

void Overlay::cursor(double x)
{
    clipToPlot(true);
    m_painter.setRenderHint(QPainter::Antialiasing, false);
    m_painter.setPen(QPen(withAlpha(theme().text, 0.22), 0));
    m_painter.drawLine(QLineF(x, ScreenArea::rulerHeight, x, m_area.size.height()));
    m_painter.setRenderHint(QPainter::Antialiasing);
    // No more digits than a pixel tells apart.
    DurationNs unit = 1;
    while (unit < millisecond && static_cast<double>(unit) * 1000 <= m_area.view.lengthNs / m_area.plot().width() * 10)
        unit *= 1000;
    chip(formatMoment(m_area.timeAt(x) / unit * unit), x, mix(theme().surface, theme().text, 0.8), theme().surface);
}

void Overlay::card(const Facts& facts, QPointF pointer)
{
    constexpr int margin = 10;
    constexpr int gap = 16;
    const QFontMetrics small(font(Font::Small));
    const QFontMetrics strong(font(Font::Strong));
    const QString title = strong.elidedText(oneLine(facts.title), Qt::ElideRight, maxCardWidth);
    int nameWidth = 0;
    int valueWidth = 0;
    for (const Fact& fact : facts.facts) {
        nameWidth = std::max(nameWidth, small.horizontalAdvance(oneLine(fact.name)) + gap);
        valueWidth = std::max(valueWidth, small.horizontalAdvance(oneLine(fact.value)));
    }
    const int line = small.height() + 3;
    const int titleHeight = title.isEmpty() ? 0 : strong.height() + 4;
    const int width = std::max(
        {strong.horizontalAdvance(title), small.horizontalAdvance(oneLine(facts.kind)), nameWidth + valueWidth});
    QRect box(0, 0, width + 2 * margin,
              line * (1 + static_cast<int>(facts.facts.size())) + titleHeight + 2 * margin - 6);
    const QPoint at = pointer.toPoint();
    box.moveTo(
        at.x() + gap + box.width() < m_area.size.width() ? at.x() + gap : std::max(at.x() - gap - box.width(), 0),
        at.y() + gap + box.height() < m_area.size.height() ? at.y() + gap : std::max(at.y() - gap - box.height(), 0));

    m_painter.setClipping(false);
    m_painter.setPen(Qt::NoPen);
    m_painter.setBrush(QColor(0, 0, 0, 28));
    m_painter.drawRoundedRect(box.adjusted(-1, 1, 1, 3), 8, 8);
    m_painter.setPen(theme().border);
    m_painter.setBrush(theme().dark ? theme().raised : theme().surface);
    m_painter.drawRoundedRect(QRectF(box).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);

    QPoint next = box.topLeft() + QPoint(margin, margin - 2);
    const auto write = [&](const QString& text, int indent, Font role, const QColor& color) {
        m_painter.setFont(font(role));
        m_painter.setPen(color);
        m_painter.drawText(next + QPoint(indent, m_painter.fontMetrics().ascent()), text);
    };
    write(oneLine(facts.kind), 0, Font::Small, theme().mutedText);
    next.ry() += line;
    write(title, 0, Font::Strong, theme().text);
    next.ry() += titleHeight;
    for (const Fact& fact : facts.facts) {
        write(oneLine(fact.name), 0, Font::Small, theme().mutedText);
        write(oneLine(fact.value), nameWidth, Font::Small, theme().text);
        next.ry() += line;
    }
}

void Overlay::header(const LaneEntry& lane, const QColor& wash, bool offerPin)
{
    const LaneLayout& layout = m_scene.layout();
    const int hiddenAbove = ScreenArea::rulerHeight + (lane.pinned() ? 0 : m_area.frozenHeight(layout));
    m_painter.setClipRect(0, hiddenAbove, ScreenArea::headerWidth - 1, m_area.size.height());
    const QRect rect(0, m_area.top(layout, lane), ScreenArea::headerWidth, lane.height - 1);
    const QRect pin(rect.right() - ScenePainter::pinWidth, rect.top(), ScenePainter::pinWidth,
                    std::min(rect.height(), 23));
    if (offerPin)
        m_painter.fillRect(pin, theme().surface);
    m_painter.fillRect(rect, wash);
    if (offerPin)
        paintIcon(m_painter, "pin", QRectF(pin.left() + 6, pin.top() + 5, 13, 13), theme().mutedText);
}

void Overlay::dropLine(int y)
{
    m_painter.setClipping(false);
    m_painter.fillRect(QRect(0, y - 1, m_area.size.width(), 2), theme().accent);
}

} // namespace wg::ui
