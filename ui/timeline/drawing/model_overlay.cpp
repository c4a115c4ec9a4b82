#include "ui/kit/theme/theme.h"
#include "ui/timeline/drawing/overlay.h"

#include <QPainter>
#include <QPainterPath>

namespace wg::ui {
namespace {

constexpr double narrowestMarkedStep = 24;
constexpr std::size_t mostWaitArrows = 150;

} // namespace

void Overlay::stepLines(const StepBounds& steps)
{
    const QRect plot = m_area.plot();
    const TimeRange shown{m_area.timeAt(plot.left()), m_area.timeAt(plot.right())};
    const std::size_t first = steps.firstEndingAfter(shown.begin);
    const std::size_t last = std::min(steps.firstEndingAfter(shown.end) + 1, steps.size());
    if (static_cast<double>(last - first) * narrowestMarkedStep > plot.width())
        return;
    clipToPlot(false);
    for (std::size_t step = first; step < last; ++step) {
        for (const TimeNs time : {steps[step].begin, steps[step].end})
            m_painter.fillRect(QRectF(std::round(m_area.x(time)), plot.top(), 1, plot.height()),
                               mix(theme().surface, theme().text, 0.3));
    }
}

void Overlay::criticalPath(std::span<const Event> events)
{
    struct Underline {
        std::optional<double> y;
        double left = 0;
        double right = 0;
    };
    const LaneLayout& layout = m_scene.layout();
    const Run& run = *m_scene.run();
    m_painter.setClipRect(m_area.plot().adjusted(0, m_area.frozenHeight(layout), 0, 0));
    const auto draw = [&](const Underline& line) {
        if (line.y && line.right > line.left)
            m_painter.fillRect(QRectF(line.left, *line.y, std::max(line.right - line.left, 1.0), 3), theme().error);
    };
    // Events that follow each other within a pixel or two make one line.
    std::map<LaneId, Underline> lines;
    for (const Event& event : events) {
        if (event.type.index() >= run.types.size())
            continue;
        const auto [entry, isNew] = lines.try_emplace(run[event.type].lane);
        Underline& line = entry->second;
        if (const LaneEntry* lane = isNew ? layout.find(Pick::of(run, event).lane) : nullptr)
            line.y = m_area.top(layout, *lane) + lane->height - 3;
        if (const double left = m_area.x(event.startNs); isNew || left > line.right + 2) {
            draw(line);
            line.left = left;
        }
        line.right = m_area.x(event.endNs());
    }
    for (const auto& entry : lines)
        draw(entry.second);
}

void Overlay::waits(std::span<const PathMarks::Wait> waits, bool showCritical)
{
    const Run& run = *m_scene.run();
    const QRect plot = m_area.plot();
    std::vector<const PathMarks::Wait*> shown;
    for (const PathMarks::Wait& wait : waits) {
        const bool isKnown = std::max(wait.from.type, wait.to.type).index() < run.types.size();
        if (isKnown && m_area.x(wait.to.startNs) >= plot.left() && m_area.x(wait.from.endNs()) <= plot.right())
            shown.push_back(&wait);
    }
    if (shown.size() > mostWaitArrows)
        return;
    m_painter.setClipRect(plot.adjusted(0, m_area.frozenHeight(m_scene.layout()), 0, 0));
    for (const PathMarks::Wait* wait : shown)
        waitArrow({wait->from, wait->to, wait->from.endNs(), wait->to.startNs},
                  showCritical && wait->isCritical ? theme().error : withAlpha(theme().text, 0.75));
}

void Overlay::betweenRanks(std::span<const RankArrow> arrows)
{
    for (const RankArrow& arrow : arrows) {
        m_painter.setClipRect(m_area.plot().adjusted(0, m_area.frozenHeight(m_scene.layout()), 0, 0));
        if (std::max(arrow.from.type, arrow.to.type).index() < m_scene.run()->types.size())
            waitArrow(arrow, theme().accent);
    }
}

void Overlay::waitArrow(const RankArrow& arrow, const QColor& color)
{
    const Run& run = *m_scene.run();
    const auto source = rectOf(m_scene, m_area, Pick::of(run, arrow.from));
    const auto target = rectOf(m_scene, m_area, Pick::of(run, arrow.to));
    if (!source || !target || source->top() == target->top())
        return;
    const double sign = target->top() > source->top() ? 1 : -1;
    const QPointF from(m_area.x(arrow.fromNs), source->center().y());
    const QPointF tip(m_area.x(arrow.toNs) + 1, target->center().y() - 2 * sign);
    const QPointF neck = tip - QPointF(0, 6 * sign);
    QPainterPath curve(from);
    curve.quadTo(QPointF(neck.x(), from.y()), neck);
    m_painter.strokePath(curve, QPen(withAlpha(theme().surface, 0.7), 3));
    m_painter.strokePath(curve, QPen(color, 1.3));
    m_painter.setPen(Qt::NoPen);
    m_painter.setBrush(color);
    m_painter.drawPolygon(QPolygonF({tip, neck + QPointF(3.5, 0), neck - QPointF(3.5, 0)}));
    m_painter.drawEllipse(from, 2.2, 2.2);
}

} // namespace wg::ui
