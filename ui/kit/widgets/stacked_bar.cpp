#include "ui/kit/widgets/stacked_bar.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <numeric>

namespace wg::ui {
namespace {

constexpr int barHeight = 22;
constexpr int legendLine = 18;
constexpr int legendIndent = 16;
constexpr int legendTop = barHeight + 8;

QString legendFigure(const StackedBar::Part& part, double total, bool withShare)
{
    return withShare ? toQt(formatPercent(part.size / total)) + " · " + part.value : part.value;
}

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

std::vector<double> StackedBar::legendWidths(bool withShares) const
{
    std::vector<double> widths;
    widths.reserve(m_parts.size());
    for (const Part& part : m_parts)
        widths.push_back(legendIndent + 4 +
                         std::max(fontMetrics().horizontalAdvance(part.label),
                                  fontMetrics().horizontalAdvance(legendFigure(part, m_total, withShares))));
    return widths;
}

bool StackedBar::hasRoomForShares() const
{
    const std::vector<double> widths = legendWidths(true);
    return std::accumulate(widths.begin(), widths.end(), 0.0) <= width();
}

QRectF StackedBar::legendOf(std::size_t part) const
{
    const std::vector<double> widths = legendWidths(hasRoomForShares());
    // Equal columns if every text fits in one, and otherwise each in proportion to its text.
    const double equal = std::min(width() / static_cast<double>(m_parts.size()), 170.0);
    if (std::ranges::max(widths) <= equal)
        return {equal * static_cast<double>(part), legendTop, equal, 2 * legendLine};
    const double scale = std::min(width() / std::accumulate(widths.begin(), widths.end(), 0.0), 1.5);
    const double before = std::accumulate(widths.begin(), widths.begin() + static_cast<std::ptrdiff_t>(part), 0.0);
    return {before * scale, legendTop, widths[part] * scale, 2 * legendLine};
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
    const bool showsShares = hasRoomForShares();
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
        write(legendFigure(part, m_total, showsShares), 1, theme().text);
    }
}

} // namespace wg::ui
