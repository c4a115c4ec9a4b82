#include "ui/kit/widgets/figure_list.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace wg::ui {
namespace {

constexpr int lineHeight = 23;
constexpr int gap = 10;

} // namespace

Figure shareFigure(const QString& label, std::optional<double> fraction, const QString& meaning, const QColor& color)
{
    return {label, toQt(formatPercent(fraction.value_or(NAN))), fraction, color,
            fraction ? meaning : meaning + "\nNot measured in this run."};
}

FigureList::FigureList(const QString& name)
{
    setObjectName(name);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    offerImageMenu(this, name);
}

void FigureList::setFigures(std::vector<Figure> figures)
{
    m_figures = std::move(figures);
    QStringList lines;
    for (const Figure& figure : m_figures)
        lines << figure.label + ": " + figure.value;
    setAccessibleDescription(lines.join('\n'));
    updateGeometry();
    update();
}

void FigureList::setLeastWidths(int label, int value)
{
    m_leastLabelWidth = label;
    m_leastValueWidth = value;
    update();
}

QSize FigureList::sizeHint() const
{
    return {200, lineHeight * static_cast<int>(m_figures.size())};
}

bool FigureList::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    if (const int row = help.y() / lineHeight; std::cmp_less(row, m_figures.size())) {
        const Figure& figure = m_figures[row];
        QToolTip::showText(help.globalPos(), plainToolTip(figure.meaning, figure.label + ": " + figure.value), this,
                           {0, row * lineHeight, width(), lineHeight});
    }
    return true;
}

void FigureList::paintEvent(QPaintEvent*)
{
    const QFontMetrics metrics = fontMetrics();
    int labelWidth = std::min(m_leastLabelWidth, width() / 2);
    int valueWidth = std::min(m_leastValueWidth, width() / 3);
    for (const Figure& figure : m_figures) {
        if (figure.fraction) {
            labelWidth = std::clamp(metrics.horizontalAdvance(figure.label) + 1, labelWidth, width() / 2);
            valueWidth = std::clamp(metrics.horizontalAdvance(figure.value) + 1, valueWidth, width() / 3);
        }
    }
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    QRect line(0, 0, width(), lineHeight);
    for (const Figure& figure : m_figures) {
        const int besideValue = std::max(width() - metrics.horizontalAdvance(figure.value) - gap - 1, width() / 2);
        const QString label =
            metrics.elidedText(figure.label, Qt::ElideRight, figure.fraction ? labelWidth : besideValue);
        const int room = figure.fraction ? valueWidth : width() - metrics.horizontalAdvance(label) - gap;
        painter.setPen(theme().mutedText);
        painter.drawText(line, Qt::AlignVCenter | Qt::TextSingleLine, label);
        painter.setPen(theme().text);
        painter.drawText(line, Qt::AlignVCenter | Qt::AlignRight | Qt::TextSingleLine,
                         metrics.elidedText(figure.value, Qt::ElideRight, room));
        QRectF bar(labelWidth + gap, line.center().y() - 3, width() - labelWidth - valueWidth - 2 * gap, 8);
        if (figure.fraction && bar.width() > 8) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(withAlpha(theme().mutedText, 0.13));
            painter.drawRoundedRect(bar, 3, 3);
            bar.setWidth(*figure.fraction > 0 ? std::clamp(*figure.fraction * bar.width(), 2.0, bar.width()) : 0);
            painter.setBrush(figure.color.isValid() ? figure.color : theme().accent);
            painter.drawRoundedRect(bar, 3, 3);
        }
        line.translate(0, lineHeight);
    }
}

} // namespace wg::ui
