#include "ui/kit/widgets/stacked_bar.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace wg::ui {
namespace {

constexpr int barHeight = 22;
constexpr int legendLine = 18;
constexpr int legendIndent = 16;
constexpr int legendTop = barHeight + 8;

} // namespace

StackedBar::StackedBar()
{
    setFixedHeight(legendTop + 2 * legendLine);
}

void StackedBar::setParts(std::vector<Part> parts, double fullSize)
{
    m_fullSize = fullSize;
    std::erase_if(parts, [](const Part& part) { return part.size <= 0; });
    m_parts = std::move(parts);
    m_total = 0;
    QStringList lines;
    for (const Part& part : m_parts) {
        m_total += part.size;
        lines << part.label + ": " + part.value;
    }
    setAccessibleDescription(lines.join('\n'));
    update();
}

QRectF StackedBar::barOf(std::size_t part) const
{
    double before = 0;
    for (std::size_t i = 0; i < part; ++i)
        before += m_parts[i].size;
    const double scale = width() / std::max(m_total, m_fullSize);
    return {before * scale, 0, m_parts[part].size * scale, barHeight};
}

QRectF StackedBar::legendOf(std::size_t part) const
{
    const double each = std::min(width() / static_cast<double>(m_parts.size()), 170.0);
    return {each * static_cast<double>(part), legendTop, each, 2 * legendLine};
}

bool StackedBar::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    for (std::size_t i = 0; i < m_parts.size(); ++i) {
        for (const QRectF& area : {barOf(i), legendOf(i)}) {
            if (area.contains(help.pos()))
                QToolTip::showText(help.globalPos(), plainToolTip(m_parts[i].meaning, m_parts[i].label), this,
                                   area.toRect());
        }
    }
    return true;
}

void StackedBar::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const auto withShare = [&](const Part& part) {
        return toQt(formatPercent(part.size / m_total)) + " · " + part.value;
    };
    const bool showsShares = std::ranges::all_of(m_parts, [&](const Part& part) {
        return fontMetrics().horizontalAdvance(withShare(part)) <= legendOf(0).width() - legendIndent - 2;
    });
    for (std::size_t i = 0; i < m_parts.size(); ++i) {
        const Part& part = m_parts[i];
        const QRectF bar = barOf(i);
        const QRectF legend = legendOf(i);
        painter.setPen(Qt::NoPen);
        painter.setBrush(part.color);
        painter.drawRoundedRect(QRectF(bar.topLeft(), QSizeF(std::max(bar.width() - 2, 1.0), barHeight)), 4, 4);
        painter.drawRoundedRect(QRectF(legend.left(), legend.top() + 4, 10, 10), 3, 3);
        const auto write = [&](const QString& text, int line, const QColor& color) {
            const QRectF area(legend.left() + legendIndent, legend.top() + line * legendLine,
                              legend.width() - legendIndent - 2, legendLine);
            painter.setPen(color);
            painter.drawText(area, Qt::AlignVCenter,
                             fontMetrics().elidedText(text, Qt::ElideRight, static_cast<int>(area.width())));
        };
        write(part.label, 0, theme().mutedText);
        write(showsShares ? withShare(part) : part.value, 1, theme().text);
    }
}

} // namespace wg::ui
