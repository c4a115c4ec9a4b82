#include "ui/hotspots/code_view.h"

#include "ui/hotspots/heat_bar.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QMenu>
#include <QToolTip>

namespace wg::ui {

CodeView::CodeView(const QString& name, const QString& labelTitle) : m_labelTitle(labelTitle), m_heat(new HeatBar)
{
    setObjectName(name);
    setAccessibleName(name);
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    setVerticalScrollBar(m_heat);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setMinimumHeight(headerHeight + 3 * rowHeight);
    // A ligature would hide what the characters are.
    QFont code = ui::font(Font::Code);
    code.setStyleStrategy(QFont::PreferNoShaping);
    setFont(code);
}

void CodeView::present(RunPtr run, ListingPtr listing, int widestRow)
{
    m_run = std::move(run);
    m_listing = std::move(listing);
    m_widestRow = widestRow;
    m_labelLength = rowCount() > 0 ? static_cast<int>(row(rowCount() - 1).label.size()) : 0;
    if (m_currentRow >= rowCount())
        setCurrentRow(-1);
    updateHeat();
    updateScrollBars();
}

void CodeView::setSide(Side side)
{
    m_side = side;
    updateHeat();
}

void CodeView::setPlaceholder(const QString& text)
{
    m_placeholder = text;
    viewport()->update();
}

void CodeView::setMarks(Marks marks)
{
    m_marks = std::move(marks);
    viewport()->update();
}

void CodeView::setCurrentRow(int index)
{
    m_currentRow = index;
    m_heat->setCurrentRow(index);
    setAccessibleDescription(index < 0 ? QString() : row(index).label + ' ' + textOf(index));
    viewport()->update();
}

void CodeView::updateHeat()
{
    std::vector<HeatBar::Spot> spots;
    m_hottestSamples = 0;
    for (int i = 0; i < rowCount(); ++i) {
        if (const Cost* cost = costOf(i); cost && (*cost)[m_side].samples > 0) {
            spots.push_back({i, static_cast<double>((*cost)[m_side].samples)});
            m_hottestSamples = std::max(m_hottestSamples, (*cost)[m_side].samples);
        }
    }
    for (HeatBar::Spot& spot : spots)
        spot.heat /= static_cast<double>(m_hottestSamples);
    m_heat->setSpots(std::move(spots));
    viewport()->update();
}

CodeView::Columns CodeView::columns() const
{
    constexpr int figureWidth = 50;
    constexpr int barWidth = 58;
    constexpr int registersWidth = 34;
    constexpr int narrowestWithAllColumns = 460;
    const bool sampled = m_listing && m_listing->function.samples() > 0;
    // A narrow pane leaves out the counts and the registers, so that there is room for the code.
    const bool isNarrow = viewport()->width() < narrowestWithAllColumns;
    const bool counted = m_listing && m_listing->function.counts;
    Columns x{.waits = 12 + std::max(m_labelLength, 4) * fontMetrics().horizontalAdvance('0')};
    x.caused = x.waits + (sampled ? figureWidth : 0);
    x.bar = x.caused + (sampled && m_listing->code->hasSass() ? figureWidth : 0);
    x.executed = x.bar + (sampled ? (counted || isNarrow ? barWidth * 2 / 3 : barWidth) : 6);
    x.registers = x.executed + (counted && !isNarrow ? figureWidth + 4 : 0);
    x.gutter = x.registers + (mostLiveRegisters() > 0 && !isNarrow ? registersWidth : 0);
    x.text = x.gutter + gutterWidth();
    return x;
}

int CodeView::firstVisibleRow() const
{
    return m_heat->value();
}

int CodeView::visibleRowCount() const
{
    return std::max((viewport()->height() - headerHeight) / rowHeight, 1);
}

QRect CodeView::rowRect(int index) const
{
    return {0, headerHeight + (index - firstVisibleRow()) * rowHeight, viewport()->width(), rowHeight};
}

int CodeView::rowAt(QPoint position) const
{
    const int index = firstVisibleRow() + (position.y() - headerHeight) / rowHeight;
    return position.y() >= headerHeight && index < rowCount() ? index : -1;
}

std::optional<Side> CodeView::sideAt(QPoint position) const
{
    const Columns x = columns();
    if (position.y() >= headerHeight || position.x() < x.waits || position.x() >= x.bar)
        return std::nullopt;
    return position.x() < x.caused ? Side::Waits : Side::Caused;
}

QString CodeView::textOf(int index) const
{
    return toQt(plainText(index));
}

bool CodeView::findText(const QString& text, int step)
{
    const int count = rowCount();
    for (int i = 0, index = std::max(m_currentRow, 0) + step; i < count && !text.isEmpty();
         ++i, index += step < 0 ? -1 : 1) {
        index = (index + count) % count;
        if (textOf(index).contains(text, Qt::CaseInsensitive)) {
            choose(index);
            reveal(index);
            return true;
        }
    }
    return false;
}

void CodeView::updateScrollBars()
{
    m_heat->setPageStep(visibleRowCount());
    m_heat->setRange(0, std::max(rowCount() - visibleRowCount(), 0));
    const int character = fontMetrics().horizontalAdvance('0');
    const int room = viewport()->width() - columns().text;
    horizontalScrollBar()->setRange(0, std::max((m_widestRow + 1) * character - room, 0));
    horizontalScrollBar()->setPageStep(std::max(room, 1));
    horizontalScrollBar()->setSingleStep(4 * character);
}

void CodeView::reveal(int index)
{
    const int margin = std::min(2, (visibleRowCount() - 1) / 2);
    const int lowest = index + margin - visibleRowCount() + 1;
    const int highest = index - margin;
    const int nearest = std::clamp(firstVisibleRow(), lowest, highest);
    // A step keeps the view calm, and a jump shows what is around its goal.
    m_heat->setValue(std::abs(nearest - firstVisibleRow()) <= margin + 1 ? nearest : index - visibleRowCount() / 2);
}

void CodeView::choose(int index)
{
    if (rowCount() == 0)
        return;
    setCurrentRow(std::clamp(index, 0, rowCount() - 1));
    if (chosen)
        chosen(m_currentRow);
}

void CodeView::resizeEvent(QResizeEvent*)
{
    const bool wasInView = m_currentRow >= firstVisibleRow() && m_currentRow < firstVisibleRow() + m_heat->pageStep();
    updateScrollBars();
    if (wasInView)
        reveal(m_currentRow);
}

void CodeView::keyPressEvent(QKeyEvent* event)
{
    const int from = std::max(m_currentRow, 0);
    const std::map<int, int> goals{{Qt::Key_Up, from - 1},
                                   {Qt::Key_Down, m_currentRow + 1},
                                   {Qt::Key_PageUp, from - visibleRowCount()},
                                   {Qt::Key_PageDown, from + visibleRowCount()},
                                   {Qt::Key_Home, 0},
                                   {Qt::Key_End, rowCount() - 1}};
    if (const auto goal = goals.find(event->key()); goal != goals.end()) {
        choose(goal->second);
        reveal(m_currentRow);
    } else if (m_currentRow >= 0 && event->matches(QKeySequence::Copy)) {
        QGuiApplication::clipboard()->setText(textOf(m_currentRow));
    } else if (m_currentRow >= 0 && activated && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)) {
        activated(m_currentRow);
    } else {
        QAbstractScrollArea::keyPressEvent(event);
    }
}

void CodeView::mousePressEvent(QMouseEvent* event)
{
    if (const auto side = sideAt(event->pos()); side && sideChosen)
        sideChosen(*side);
    else if (const int index = rowAt(event->pos()); index >= 0)
        choose(index);
}

void CodeView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const int index = rowAt(event->pos()); index >= 0 && activated)
        activated(index);
}

void CodeView::contextMenuEvent(QContextMenuEvent* event)
{
    QMenu menu(this);
    menuOpening(menu);
    QAction* copyRow = menu.addAction("Copy Row", [this] {
        if (m_currentRow >= 0)
            QGuiApplication::clipboard()->setText(textOf(m_currentRow));
    });
    copyRow->setEnabled(m_currentRow >= 0);
    menu.addAction("Copy All", [this] {
        QString text;
        for (int i = 0; i < rowCount(); ++i)
            text += row(i).label + '\t' + textOf(i) + '\n';
        QGuiApplication::clipboard()->setText(text);
    });
    menu.addSeparator();
    addImageActions(menu, this, objectName());
    menu.exec(event->globalPos());
}

bool CodeView::viewportEvent(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const int index = rowAt(help->pos());
    if (const auto side = sideAt(help->pos()))
        QToolTip::showText(help->globalPos(), plainToolTip(sideMeaning(*side), sideTitle(*side)), viewport());
    else if (const Columns x = columns(); index < 0 && help->x() >= x.executed && help->x() < x.registers)
        QToolTip::showText(help->globalPos(),
                           plainToolTip("Instructions executed in one launch, counted once for a warp.", "Executed"),
                           viewport());
    else if (help->x() >= x.registers && help->x() < x.gutter)
        QToolTip::showText(
            help->globalPos(),
            plainToolTip(QString("The registers that hold a value which is still needed. The kernel's most, %1, are "
                                 "marked. Where it calls routines, such as a division, this is an estimate.")
                             .arg(mostLiveRegisters()),
                         "Live registers"),
            viewport());
    else if (const QString text = index >= 0 ? toolTipOf(index).trimmed() : QString(); !text.isEmpty())
        QToolTip::showText(help->globalPos(), plainToolTip(text), viewport(), rowRect(index));
    else
        QToolTip::hideText();
    return true;
}

} // namespace wg::ui
