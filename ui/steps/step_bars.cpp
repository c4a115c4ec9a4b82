#include "ui/steps/step_bars.h"

#include "core/base/units.h"
#include "ui/kit/charts/plot.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"
#include "ui/steps/phase_parts.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace wg::ui {
namespace {

constexpr double axisWidth = 56;
constexpr double axisHeight = 20;
constexpr double widestSlot = 72;

/// A warm-up step can take a hundred times as long as the others, so the scale stops at this many typical steps.
constexpr double tallestInTypicalSteps = 4;

} // namespace

StepBars::StepBars()
{
    setMinimumHeight(130);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName("Steps");
    offerImageMenu(this, "steps");
}

void StepBars::setSteps(RunPtr run, const Steps* steps, StepSplits splits)
{
    m_run = std::move(run);
    m_steps = steps;
    m_splits = std::move(splits);
    m_chosenBar.reset();
    if (steps) {
        const auto typicalNs = static_cast<double>(steps->durationNs(steps->typical));
        const auto slowestNs = static_cast<double>(steps->durationNs(steps->slowest));
        m_topNs = std::max(1.12 * std::min(slowestNs, tallestInTypicalSteps * typicalNs), 1.0);
    }
    update();
}

void StepBars::setChosen(std::optional<std::size_t> step)
{
    m_chosenBar =
        step && *step / m_splits.stepsEach < barCount() ? std::optional(*step / m_splits.stepsEach) : std::nullopt;
    update();
}

QRectF StepBars::plot() const
{
    return QRectF(rect()).adjusted(axisWidth, 8, -4, -axisHeight);
}

QRectF StepBars::slotOf(std::size_t bar) const
{
    const double width = std::min(plot().width() / static_cast<double>(barCount()), widestSlot);
    return {plot().left() + width * static_cast<double>(bar), plot().top(), width, plot().height()};
}

std::optional<std::size_t> StepBars::barAt(QPointF point) const
{
    const double bar = barCount() == 0 ? -1 : (point.x() - plot().left()) / slotOf(0).width();
    return bar >= 0 && bar < static_cast<double>(barCount()) ? std::optional(static_cast<std::size_t>(bar))
                                                             : std::nullopt;
}

double StepBars::yOf(double timeNs) const
{
    return plot().bottom() - plot().height() * std::min(timeNs / m_topNs, 1.0);
}

void StepBars::paintAxes(QPainter& painter) const
{
    painter.setFont(ui::font(Font::Small));
    for (const Tick& tick : ticksOf({.max = m_topNs, .unit = "ns"}, 4)) {
        const double y = std::round(yOf(tick.value));
        painter.fillRect(QRectF(plot().left(), y, plot().width(), 1), theme().grid);
        painter.setPen(theme().mutedText);
        painter.drawText(QRectF(0, y - 8, axisWidth - 8, 16), Qt::AlignRight | Qt::AlignVCenter, tick.label);
    }
    const auto last = static_cast<double>(std::max<std::size_t>(m_steps->size() - 1, 1));
    for (const Tick& tick : ticksOf({.max = last, .whole = true}, 10)) {
        const auto step = static_cast<std::size_t>(tick.value);
        if (step < m_steps->size())
            painter.drawText(
                QRectF(slotOf(step / m_splits.stepsEach).center().x() - 40, plot().bottom() + 3, 80, axisHeight),
                Qt::AlignHCenter | Qt::AlignTop, toQt(formatCount(step)));
    }
}

void StepBars::paintBar(QPainter& painter, std::size_t bar) const
{
    const StepSplit& split = m_splits.steps[bar];
    const QRectF slot = slotOf(bar);
    const double gap = slot.width() >= 4 ? std::max(1.0, std::round(slot.width() / 6)) : 0;
    const double left = std::round(slot.left() + gap / 2);
    const double width = std::max(std::round(slot.right() + gap / 2) - left - gap, 1.0);
    double belowNs = 0;
    for (std::size_t i = 0; i < phaseCount; ++i) {
        const QColor color = phaseColor(static_cast<Phase>(i));
        const double top = yOf(belowNs + split.timeNs.at(i));
        painter.fillRect(QRectF(left, top, width, yOf(belowNs) - top),
                         m_steps->isSteady(split.step) ? color : mix(color, theme().surface, 0.55));
        belowNs += split.timeNs.at(i);
    }
    if (belowNs > m_topNs) {
        const QPointF tip(left + width / 2, plot().top() - 7);
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().mutedText);
        painter.drawPolygon(QPolygonF({tip, tip + QPointF(3.5, 5), tip + QPointF(-3.5, 5)}));
    }
    if (bar == m_chosenBar) {
        painter.setPen(QPen(hasFocus() ? theme().accent : theme().text, 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(QRectF(left, yOf(belowNs), width, plot().bottom() - yOf(belowNs)));
    }
}

void StepBars::paintEvent(QPaintEvent* /*event*/)
{
    if (!m_steps || barCount() == 0)
        return;
    QPainter painter(this);
    paintAxes(painter);
    for (std::size_t bar = 0; bar < barCount(); ++bar)
        paintBar(painter, bar);
    if (m_chosenBar)
        paintBar(painter, *m_chosenBar);
    const double y = std::round(yOf(static_cast<double>(m_steps->durationNs(m_steps->typical))));
    painter.setPen(QPen(withAlpha(theme().text, 0.5), 1, Qt::DashLine));
    painter.drawLine(QLineF(plot().left(), y, plot().right(), y));
}

QString StepBars::describe(std::size_t bar) const
{
    const StepSplit& split = m_splits.steps[bar];
    QStringList lines;
    for (const StackedBar::Part& part : phaseParts(m_splits, split)) {
        if (part.size > 0)
            lines << part.label + ' ' + part.value;
    }
    if (m_splits.stepsEach > 1)
        lines << toQt("The slowest of " + formatCounted(m_splits.stepsEach, "step") + '.');
    return plainToolTip(lines.join('\n'),
                        QString("Step %1: %2, %3")
                            .arg(toQt(formatCount(split.step)), durationText(m_steps->durationNs(split.step)),
                                 stepKindName(m_steps->kinds[split.step])));
}

bool StepBars::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const std::optional<std::size_t> bar = barAt(help->pos());
    QToolTip::showText(help->globalPos(), bar ? describe(*bar) : "", this);
    return true;
}

void StepBars::mousePressEvent(QMouseEvent* event)
{
    if (const auto bar = barAt(event->position()); bar && event->button() == Qt::LeftButton)
        Q_EMIT chosen(m_splits.steps[*bar].step);
}

void StepBars::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const auto bar = barAt(event->position()))
        Q_EMIT activated(m_splits.steps[*bar].step);
}

void StepBars::keyPressEvent(QKeyEvent* event)
{
    const std::size_t bar = m_chosenBar.value_or(0);
    if (barCount() == 0 || event->modifiers().testFlag(Qt::AltModifier))
        QWidget::keyPressEvent(event);
    else if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right)
        Q_EMIT chosen(m_splits
                          .steps[event->key() == Qt::Key_Left ? std::max<std::size_t>(bar, 1) - 1
                                                              : std::min(bar + 1, barCount() - 1)]
                          .step);
    else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        Q_EMIT activated(m_splits.steps[bar].step);
    else
        event->ignore();
}

} // namespace wg::ui
