#include "ui/timeline/step_strip.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/timeline/timeline_view.h"

#include <QMouseEvent>
#include <QPainter>

namespace wg::ui {
namespace {

constexpr int stripHeight = 22;
constexpr double narrowestCell = 4;

/// The longest text that fits.
QString labelOf(const Steps& steps, std::size_t step, const QFontMetrics& metrics, double width)
{
    const QString number = toQt(formatCount(step));
    const QString timed = "Step " + number + " · " + toQt(formatDuration(static_cast<double>(steps.durationNs(step))));
    const QString note = !isSteady(steps.kinds[step]) ? stepKindName(steps.kinds[step])
                         : step == steps.typical      ? "typical"
                                                      : "";
    for (const QString& text : {note.isEmpty() ? timed : timed + " · " + note, timed, "Step " + number, number}) {
        if (metrics.horizontalAdvance(text) + 8 <= width)
            return text;
    }
    return {};
}

} // namespace

StepStrip::StepStrip(TimelineView& view) : m_view(view)
{
    setFixedHeight(stripHeight);
    setAccessibleName(tr("Steps"));
    setToolTip(
        plainToolTip(tr("The steps, as the GPU ran them. Click one to select it, and double-click to zoom to it.")));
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
        const bool isUsual = isSteady(steps->kinds[step]);
        if (left < right)
            painter.fillRect(cell, mix(theme().surface, isUsual ? theme().accent : theme().mutedText, 0.18));
        painter.setPen(isUsual ? theme().text : theme().mutedText);
        if (!isNarrow)
            painter.drawText(cell, Qt::AlignCenter, labelOf(*steps, step, painter.fontMetrics(), cell.width()));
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
