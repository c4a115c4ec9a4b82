#include "core/base/units.h"
#include "ui/hotspots/code_view.h"
#include "ui/hotspots/heat_bar.h"
#include "ui/kit/theme/text.h"

#include <QPainter>
#include <QPainterPath>

namespace wg::ui {
namespace {

constexpr std::size_t longestDrawnToken = 2000;
constexpr int tabSize = 4;

/// Shares below this are written faintly, so that the eye goes to the rest, and the smallest are a dot.
constexpr double notableShare = 0.01;
constexpr double smallestWrittenShare = 0.001;

/// Tabs become spaces, and nothing that steers layout is left. `column` moves past the token.
QString displayed(const Token& token, int& column)
{
    QString text;
    for (const QChar c : toQt(token.text.substr(0, longestDrawnToken))) {
        if (c == '\t')
            text += QString(tabSize - (column + text.size()) % tabSize, ' ');
        else
            text += c.isPrint() || c.isSurrogate() ? c : QChar(QChar::ReplacementCharacter);
    }
    column += static_cast<int>(text.size());
    return text;
}

/// Ends at `right`, which then moves to its left.
void paintTag(QPainter& painter, const QString& text, const QColor& color, const QRect& row, int& right)
{
    painter.setFont(font(Font::Small));
    const int width = painter.fontMetrics().horizontalAdvance(text) + 12;
    const QRectF pill(right - width, row.top() + 2, width, row.height() - 4);
    painter.setPen(Qt::NoPen);
    painter.setBrush(mix(theme().surface, color, theme().dark ? 0.26 : 0.17));
    painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2);
    painter.setPen(mix(color, theme().text, 0.3));
    painter.drawText(pill, Qt::AlignCenter, text);
    right -= width + 4;
}

} // namespace

void CodeView::paintHeader(QPainter& painter, const Columns& x) const
{
    painter.fillRect(0, 0, viewport()->width(), headerHeight, theme().surface);
    painter.fillRect(0, headerHeight - 1, viewport()->width(), 1, theme().border);
    const auto title = [&](int left, int right, const QString& text, bool active) {
        QFont small = ui::font(Font::Small);
        small.setWeight(active ? QFont::DemiBold : QFont::Normal);
        painter.setFont(small);
        painter.setPen(active ? theme().accent : theme().mutedText);
        if (right > left)
            painter.drawText(QRect(left, 0, right - left, headerHeight - 2), Qt::AlignRight | Qt::AlignVCenter, text);
    };
    title(0, x.waits, m_labelTitle, false);
    title(x.waits, x.caused, "Waits", m_side == Side::Waits || x.bar == x.caused);
    title(x.caused, x.bar, "Caused", m_side == Side::Caused);
    title(x.executed, x.registers, "Executed", false);
    title(x.registers, x.gutter, "Regs", false);
}

void CodeView::paintFigures(QPainter& painter, const Cost& cost, const QRect& area, const Columns& x) const
{
    painter.setFont(ui::font(Font::Small));
    for (const Side side : {Side::Waits, Side::Caused}) {
        const int left = side == Side::Waits ? x.waits : x.caused;
        const int right = side == Side::Waits ? x.caused : x.bar;
        if (right == left || cost[side].samples == 0)
            continue;
        const double share = estimate(m_listing->function, cost[side].samples).ofFunction;
        const bool active = side == m_side || x.bar == x.caused;
        painter.setPen(share < notableShare ? theme().faintText : active ? theme().text : theme().mutedText);
        painter.drawText(QRect(left, area.top(), right - left, area.height()), Qt::AlignRight | Qt::AlignVCenter,
                         share < smallestWrittenShare ? "·" : toQt(formatPercent(share)));
    }

    if (cost.counts.executed > 0 && x.registers > x.executed) {
        painter.setPen(theme().mutedText);
        painter.drawText(QRect(x.executed, area.top(), x.registers - x.executed, area.height()),
                         Qt::AlignRight | Qt::AlignVCenter,
                         toQt(formatNumber(static_cast<double>(cost.counts.executed))));
    }

    const StallCounts& stalls = cost[m_side];
    if (stalls.samples == 0)
        return;
    const double scale = (x.executed - x.bar - 10.0) / static_cast<double>(m_hottestSamples);
    QRectF part(x.bar + 8, area.top() + 5, std::max(scale * static_cast<double>(stalls.samples), 1.0), 10);
    QPainterPath outline;
    outline.addRoundedRect(part, 2, 2);
    const double perSample = part.width() / static_cast<double>(stalls.samples);
    for (const StallCounts::Count& count : stalls.byReason) {
        part.setWidth(perSample * static_cast<double>(count.samples));
        painter.setClipRect(part);
        painter.fillPath(outline, stallColor((*m_run)[count.reason]));
        part.moveLeft(part.right());
    }
    painter.setClipping(false);
}

void CodeView::paintRow(QPainter& painter, int index, const Columns& x) const
{
    const Row content = row(index);
    const QRect area = rowRect(index);
    const auto marked = [index](const std::vector<int>& rows) { return std::ranges::binary_search(rows, index); };
    const bool current = index == m_currentRow;
    QColor fill = theme().surface;
    if (current || marked(m_marks.linked))
        fill = mix(fill, theme().accent, !current ? 0.09 : hasFocus() ? 0.24 : 0.17);
    else if (content.cost && m_hottestSamples > 0)
        fill = mix(fill, heatColor(1),
                   0.12 * static_cast<double>((*content.cost)[m_side].samples) / static_cast<double>(m_hottestSamples));
    painter.fillRect(area, fill);
    if (current || marked(m_marks.linked))
        painter.fillRect(0, area.top(), 3, area.height(), withAlpha(theme().accent, current ? 1 : 0.45));

    painter.setFont(font());
    painter.setPen(current ? theme().text : content.cost ? theme().mutedText : withAlpha(theme().faintText, 0.7));
    painter.drawText(QRect(0, area.top(), x.waits, rowHeight), Qt::AlignRight | Qt::AlignVCenter, content.label);
    if (content.cost)
        paintFigures(painter, *content.cost, area, x);
    if (content.liveRegisters > 0 && x.gutter > x.registers) {
        painter.setFont(ui::font(Font::Small));
        painter.setPen(content.liveRegisters == mostLiveRegisters() ? theme().warning : theme().faintText);
        painter.drawText(QRect(x.registers, area.top(), x.gutter - x.registers - 2, rowHeight),
                         Qt::AlignRight | Qt::AlignVCenter, QString::number(content.liveRegisters));
    }

    int right = area.right() - 5;
    if (marked(m_marks.causes))
        paintTag(painter, "cause", theme().error, area, right);
    if (marked(m_marks.waiters))
        paintTag(painter, "waits", theme().accent, area, right);
    if (!content.tag.isEmpty())
        paintTag(painter, content.tag, content.tagWarns ? theme().warning : theme().mutedText, area, right);

    painter.setFont(font());
    painter.setClipRect(x.text, area.top(), std::max(right - x.text, 0), rowHeight);
    const QFontMetricsF metrics(font());
    QPointF at(x.text - horizontalScrollBar()->value(), area.top() + std::round((rowHeight + metrics.capHeight()) / 2));
    int column = 0;
    for (auto token = content.tokens.begin(); token != content.tokens.end() && at.x() < right; ++token) {
        const QString text = displayed(*token, column);
        painter.setPen(tokenColor(token->kind));
        painter.drawText(at, text);
        at.rx() += metrics.horizontalAdvance(text);
    }
    painter.setClipping(false);
}

void CodeView::paintEvent(QPaintEvent*)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().surface);
    painter.setRenderHint(QPainter::Antialiasing);
    if (rowCount() == 0) {
        painter.setFont(ui::font(Font::Body));
        painter.setPen(theme().mutedText);
        painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap, m_placeholder);
        return;
    }
    const Columns x = columns();
    for (int i = firstVisibleRow(); i < std::min(firstVisibleRow() + visibleRowCount() + 1, rowCount()); ++i)
        paintRow(painter, i, x);
    paintGutter(painter, QRect(x.gutter, headerHeight, x.text - x.gutter, viewport()->height() - headerHeight));
    paintHeader(painter, x);
}

} // namespace wg::ui
