#include "ui/hotspots/stall_chart.h"

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/units.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

namespace wg::ui {

StallChart::StallChart()
{
    setObjectName("stalls");
    setAccessibleName("Stall reasons");
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(2 * rowHeight);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    offerImageMenu(this, "stalls");
}

void StallChart::setFunction(const Run& run, const HotFunction& function, bool keepChoice)
{
    const std::string before = keepChoice && m_current >= 0 ? m_bars[m_current].reason : "";
    m_bars.clear();
    for (const StallCounts::Count& count : function.profile.stalls.byReason)
        m_bars.push_back({run[count.reason], estimate(function, count.samples), estimate(function, count.notIssued)});
    updateScrollBar();
    if (!keepChoice)
        verticalScrollBar()->setValue(0);
    const auto kept = std::ranges::find(m_bars, before, &Bar::reason);
    choose(kept == m_bars.end() ? 0 : static_cast<int>(kept - m_bars.begin()));
}

void StallChart::clear()
{
    m_bars.clear();
    updateScrollBar();
    choose(-1);
}

void StallChart::choose(int index)
{
    m_current = m_bars.empty() ? -1 : std::clamp(index, 0, static_cast<int>(m_bars.size()) - 1);
    if (chosen)
        chosen(m_current < 0 ? "" : m_bars[m_current].reason);
    viewport()->update();
}

void StallChart::updateScrollBar()
{
    const int visible = std::max(viewport()->height() / rowHeight, 1);
    verticalScrollBar()->setPageStep(visible);
    verticalScrollBar()->setRange(0, std::max(static_cast<int>(m_bars.size()) - visible, 0));
}

int StallChart::barAt(QPoint position) const
{
    const int index = verticalScrollBar()->value() + position.y() / rowHeight;
    return index < std::ssize(m_bars) ? index : -1;
}

void StallChart::paintEvent(QPaintEvent*)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().surface);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(ui::font(Font::Body));
    const int width = viewport()->width();
    const int nameWidth = std::clamp(width * 46 / 100, 142, 210);
    const int figureWidth = 58;
    const int first = verticalScrollBar()->value();
    for (int i = first; i < std::min(first + verticalScrollBar()->pageStep(), static_cast<int>(m_bars.size())); ++i) {
        const Bar& bar = m_bars[i];
        const QRectF row(0, (i - first) * rowHeight, width, rowHeight);
        painter.setPen(Qt::NoPen);
        painter.setBrush(mix(theme().surface, theme().accent, hasFocus() ? 0.2 : 0.1));
        if (i == m_current)
            painter.drawRoundedRect(row, 5, 5);
        const double room = std::max(width - nameWidth - figureWidth - 8, 0);
        for (const auto& [part, alpha] : {std::pair(&bar.all, 0.35), std::pair(&bar.notIssued, 1.0)}) {
            painter.setBrush(withAlpha(stallColor(bar.reason), alpha));
            const double length = room * part->ofFunction / m_bars.front().all.ofFunction;
            if (part->samples > 0)
                painter.drawRoundedRect(QRectF(nameWidth + 8, row.top() + 5, std::max(length, 1.5), 11), 2.5, 2.5);
        }
        painter.setPen(theme().text);
        const QString title = toQt(stallReason(bar.reason).title).left(100);
        painter.drawText(row.adjusted(7, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine,
                         painter.fontMetrics().elidedText(title, Qt::ElideRight, nameWidth - 4));
        painter.drawText(row.adjusted(0, 0, -7, 0), Qt::AlignVCenter | Qt::AlignRight,
                         toQt(formatPercent(bar.all.ofFunction)));
    }
}

void StallChart::resizeEvent(QResizeEvent*)
{
    updateScrollBar();
}

void StallChart::mousePressEvent(QMouseEvent* event)
{
    if (const int index = barAt(event->pos()); index >= 0)
        choose(index);
}

void StallChart::keyPressEvent(QKeyEvent* event)
{
    if (event->key() != Qt::Key_Up && event->key() != Qt::Key_Down) {
        QAbstractScrollArea::keyPressEvent(event);
        return;
    }
    choose(m_current + (event->key() == Qt::Key_Up ? -1 : 1));
    QScrollBar& scroll = *verticalScrollBar();
    scroll.setValue(std::clamp(scroll.value(), m_current - scroll.pageStep() + 1, m_current));
}

bool StallChart::viewportEvent(QEvent* event)
{
    const auto* help = event->type() == QEvent::ToolTip ? static_cast<QHelpEvent*>(event) : nullptr;
    const int index = help ? barAt(help->pos()) : -1;
    if (index < 0)
        return QAbstractScrollArea::viewportEvent(event);
    const Bar& bar = m_bars[index];
    const StallReason reason = stallReason(bar.reason);
    const QString text =
        QString("%1 %2\n\n%3 of the kernel's samples.\nThe solid part, %4 of the kernel's, is those in which no warp "
                "issued. In the pale part another warp hid the stall.")
            .arg(toQt(reason.meaning), toQt(reason.cure), shareWithMargin(bar.all),
                 toQt(formatPercent(bar.notIssued.ofFunction)));
    QToolTip::showText(help->globalPos(), plainToolTip(text, toQt(reason.title) + " (" + toQt(bar.reason) + ')'),
                       viewport());
    return true;
}

} // namespace wg::ui
