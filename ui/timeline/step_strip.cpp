#include "ui/timeline/step_strip.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/timeline/timeline_view.h"

#include <QMouseEvent>
#include <QPainter>

namespace wg::ui {
namespace {

constexpr int stepStripHeight = 22;
constexpr double narrowestCell = 4;

/// The longest text that fits.
QString labelOf(const Steps& steps, std::size_t step, const QFontMetrics& metrics, double width)
{
    const QString number = toQt(formatCount(step));
    const QString timed = "Step " + number + " · " + toQt(formatDuration(static_cast<double>(steps.durationNs(step))));
    const QString note = !steps.isSteady(step)   ? stepKindName(steps.kinds[step])
                         : step == steps.typical ? "typical"
                                                 : "";
    const QString suffix = note.isEmpty() ? note : " · " + note;
    const QString shortest = steps.isSteady(step) ? timed : number + suffix; // Why it does not count matters more.
    for (const QString& text : {timed + suffix, shortest, "Step " + number, number}) {
        if (metrics.horizontalAdvance(text) + 8 <= width)
            return text;
    }
    return {};
}

QColor colorOf(const Steps& steps, std::size_t step)
{
    if (steps.isSteady(step))
        return mix(theme().surface, theme().accent, 0.18);
    if (steps.kinds[step] > StepKind::Detailed)
        return mix(theme().surface, theme().mutedText, 0.18);
    return mix(theme().surface, theme().warning, steps.kinds[step] == StepKind::Detailed ? 0.4 : 0.18);
}

} // namespace

StepStrip::StepStrip(TimelineView& view) : m_view(view)
{
    setFixedHeight(stepStripHeight);
    setAccessibleName(tr("Steps"));
    setToolTip(plainToolTip(tr(
        "The steps, as the GPU ran them. Timings come from the blue ones. Amber ones had call stacks or PC sampling "
        "on, and grey ones are warm-up or were interrupted. Click one to select it, and double-click to zoom to it.")));
    connect(&view, &TimelineView::viewChanged, this, [this] { update(); });
}

void StepStrip::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    const Steps* steps = m_view.marks().steps.get();
    if (!steps)
        return;
    painter.setPen(theme().mutedText);
    painter.setFont(ui::font(Font::Small));
    painter.drawText(QRect(spacing::medium, 0, ScreenArea::headerWidth, height()), Qt::AlignVCenter,
                     toQt(formatCounted(steps->size(), "step")));

    const ScreenArea area = m_view.area();
    const double right = area.plot().right();
    std::vector<std::pair<StepKind, QRectF>> stretches; // Of steps of one kind that have no label of their own.
    // Steps that are too narrow to tell apart share a cell, so the cost follows the width.
    for (double x = ScreenArea::headerWidth; x < right;) {
        const std::size_t step = steps->bounds.firstEndingAfter(area.timeAt(x) + 1);
        if (step == steps->size())
            break;
        const double left = std::max(area.x(steps->bounds[step].begin), x);
        const double end = std::min(area.x(steps->bounds[step].end), right);
        const bool isNarrow = end - left < narrowestCell;
        x = std::max(end, left + (isNarrow ? narrowestCell : 0));
        const QRectF cell(std::round(left), 3, std::round(std::min(x, right)) - std::round(left) - (isNarrow ? 0 : 1),
                          height() - 4);
        if (left < right)
            painter.fillRect(cell, colorOf(*steps, step));
        painter.setPen(steps->kinds[step] <= StepKind::Detailed ? theme().text : theme().mutedText);
        const QString label = isNarrow ? QString() : labelOf(*steps, step, painter.fontMetrics(), cell.width());
        if (!label.isEmpty())
            painter.drawText(cell, Qt::AlignCenter, label);
        else if (stretches.empty() || stretches.back().first != steps->kinds[step] ||
                 cell.left() > stretches.back().second.right() + narrowestCell)
            stretches.emplace_back(steps->kinds[step], cell);
        else
            stretches.back().second |= cell;
    }
    painter.setPen(theme().text);
    for (const auto& [kind, stretch] : steps->costlyCount > 0 ? stretches : decltype(stretches)()) {
        if (painter.fontMetrics().horizontalAdvance(stepKindName(kind)) + 8 <= stretch.width())
            painter.drawText(stretch, Qt::AlignCenter, stepKindName(kind));
    }
}

std::optional<TimeRange> StepStrip::stepAt(double x) const
{
    const Steps* steps = m_view.marks().steps.get();
    const auto step =
        steps && x >= ScreenArea::headerWidth ? steps->bounds.stepAt(m_view.area().timeAt(x)) : std::nullopt;
    return step ? std::optional(steps->bounds[*step]) : std::nullopt;
}

void StepStrip::mousePressEvent(QMouseEvent* event)
{
    if (const auto step = stepAt(event->position().x()); step && event->button() == Qt::LeftButton)
        m_view.chooseRange(step);
}

void StepStrip::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const auto step = stepAt(event->position().x()))
        m_view.setViewport(Viewport::of(*step, 0.08));
}

} // namespace wg::ui
