#include "ui/kit/widgets/table_view.h"

#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QPainter>
#include <QPainterPath>
#include <QScopedValueRollback>
#include <QScrollBar>

#include <numeric>

namespace wg::ui {
namespace {

constexpr int cellPadding = 10;
constexpr int treeIndent = 16;
constexpr int swatchWidth = 18;
constexpr int narrowestSharedColumn = 110;
/// Until the shared columns have this much, or all that their texts need, the others give up their spare width.
constexpr int roomySharedColumn = 240;
/// Below this, other columns of text are cut as well.
constexpr int crampedSharedColumn = 180;
constexpr int narrowestCutColumn = 120;
constexpr int shortestBar = 16;

/// The width that a column's title and a sample of its rows need, without any bars. A column of plain figures keeps its
/// width, since another row may have a longer one.
int neededColumnWidth(const TableView& view, int index)
{
    constexpr int mostRowsMeasured = 40;
    constexpr int sortArrowWidth = 14;
    const TableModel& table = view.table();
    const TableColumn& column = table.columns()[index];
    const QFontMetrics metrics(column.code ? font(Font::Code) : view.font());
    int width = view.fontMetrics().horizontalAdvance(column.title) + sortArrowWidth;
    bool hasBars = false;
    for (int row = 0; row < table.rowCount(); row += table.rowCount() / mostRowsMeasured + 1) {
        const QModelIndex place = table.index(row, index);
        const TableCell cell = table.cell(place);
        const int indent = table.isTree() && index == 0 ? treeIndent * (table.depthOf(table.rowAt(place)) + 1) : 0;
        hasBars = hasBars || !cell.bar.empty();
        width = std::max(width, indent + (cell.swatch.isValid() ? swatchWidth : 0) +
                                    metrics.horizontalAdvance(cell.text.left(100)));
    }
    if (hasBars)
        width = std::max(width, metrics.horizontalAdvance("00.0 MB/s"));
    return column.numeric && !hasBars ? column.width : width + 2 * cellPadding + (index == 0 ? 7 : 2);
}

class CellDelegate : public QAbstractItemDelegate {
public:
    explicit CellDelegate(TableView* view) : QAbstractItemDelegate(view), m_view(*view) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        return {option.fontMetrics.horizontalAdvance(index.data().toString()) + 4 * cellPadding, spacing::rowHeight};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const TableCell cell = m_view.table().cell(index);
        const TableColumn& column = m_view.table().columns()[index.column()];
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(option.rect, mix(theme().surface, theme().accent, m_view.hasFocus() ? 0.2 : 0.13));
        else if (option.state.testFlag(QStyle::State_MouseOver))
            painter->fillRect(option.rect, theme().hover);
        painter->fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0), theme().grid);
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setFont(column.code ? font(Font::Code) : option.font);

        QRectF area = option.rect.adjusted(cellPadding + (index.column() == 0 ? 5 : 0), 0, -cellPadding, -1);
        if (const TableModel& table = m_view.table(); table.isTree() && index.column() == 0) {
            area.setLeft(area.left() + treeIndent * table.depthOf(table.rowAt(index)) + 12);
            if (const std::optional<bool> open = table.isOpen(table.rowAt(index)))
                paintArrow(*painter, {area.left() - 11, area.center().y()}, *open);
        }
        if (cell.swatch.isValid()) {
            painter->setPen(Qt::NoPen);
            painter->setBrush(cell.swatch);
            painter->drawRoundedRect(QRectF(area.left(), area.center().y() - 5, 10, 10), 3, 3);
            area.setLeft(area.left() + swatchWidth);
        }
        if (!cell.bar.empty()) {
            const QFontMetrics metrics = painter->fontMetrics();
            // The same room for every figure, so that the bars of a column have one scale.
            const char* widest = cell.text.contains("/s")  ? "00.0 MB/s"
                                 : cell.text.contains(' ') ? "00.0 MiB"
                                                           : "<0.01%";
            const int textWidth = std::max(metrics.horizontalAdvance(cell.text), metrics.horizontalAdvance(widest));
            paintBar(*painter, area.adjusted(0, 0, cell.text.isEmpty() ? 0 : -textWidth - 8, 0), cell.bar);
        }
        painter->setPen(cell.muted ? theme().mutedText : theme().text);
        const bool right = column.numeric || !cell.bar.empty();
        painter->drawText(
            area, Qt::AlignVCenter | Qt::TextSingleLine | (right ? Qt::AlignRight : Qt::AlignLeft),
            elidedKeepingLine(painter->fontMetrics(), cell.text.left(400), static_cast<int>(area.width())));
        painter->restore();
    }

private:
    static void paintArrow(QPainter& painter, QPointF centre, bool down)
    {
        const auto at = [&](double along, double across) {
            return centre + (down ? QPointF(across, along) : QPointF(along, across));
        };
        painter.setPen(QPen(theme().mutedText, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        painter.drawPolyline(QPolygonF({at(-2, -4), at(2, 0), at(-2, 4)}));
    }

    static void paintBar(QPainter& painter, const QRectF& area, const std::vector<BarSegment>& segments)
    {
        if (area.width() < shortestBar)
            return;
        const double height = segments.size() > 1 ? 10 : 6;
        QRectF part(area.left(), std::round(area.center().y() - height / 2), area.width(), height);
        QPainterPath track;
        track.addRoundedRect(part, 3, 3);
        painter.fillPath(track, withAlpha(theme().mutedText, 0.13));
        for (const BarSegment& segment : segments) {
            if (!(segment.fraction > 0))
                continue;
            part.setWidth(std::min(segment.fraction, 1.0) * area.width());
            painter.save();
            painter.setClipRect(part.adjusted(0, 0, 0.5, 0), Qt::IntersectClip);
            painter.fillPath(track, segment.color);
            painter.restore();
            part.moveLeft(part.right());
        }
    }

    TableView& m_view;
};

} // namespace

TableView::TableView(const QString& name, std::vector<TableColumn> columns)
    : m_table(new TableModel(this)), m_name(name)
{
    setObjectName(name);
    setAccessibleName(name);
    setModel(m_table);
    setItemDelegate(new CellDelegate(this));
    setFrameShape(QFrame::NoFrame);
    setShowGrid(false);
    setSelectionBehavior(SelectRows);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    setVerticalScrollMode(ScrollPerPixel);
    viewport()->setAttribute(Qt::WA_Hover);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(16);
    verticalHeader()->setDefaultSectionSize(spacing::rowHeight);
    QHeaderView& header = *horizontalHeader();
    header.setHighlightSections(false);
    header.setSortIndicator(-1, Qt::AscendingOrder);
    header.setSortIndicatorShown(true);
    header.setTextElideMode(Qt::ElideRight);
    connect(&header, &QHeaderView::sortIndicatorChanged, this,
            [this](int column, Qt::SortOrder order) { rearrange([&] { m_table->sort(column, order); }); });
    connect(&header, &QHeaderView::sectionResized, this, [this](int column, int, int width) {
        if (!m_sharingWidth && std::cmp_less(column, m_widths.size()) && m_widths[column] > 0)
            m_widths[column] = width;
    });
    // QTableView would select the column on a press.
    disconnect(&header, &QHeaderView::sectionPressed, this, nullptr);
    connect(this, &QTableView::doubleClicked, this,
            [this](const QModelIndex& index) { Q_EMIT rowActivated(m_table->rowAt(index)); });
    setColumns(std::move(columns));
}

void TableView::setColumns(std::vector<TableColumn> columns)
{
    m_currentRow = -1;
    rearrange([&] { m_table->setColumns(std::move(columns)); });
    m_widths.clear();
    for (const TableColumn& column : m_table->columns())
        m_widths.push_back(column.width);
    shareWidth();
}

void TableView::setRows(std::size_t count, TableModel::CellFunction cells)
{
    if (std::cmp_greater_equal(m_currentRow, count))
        m_currentRow = -1;
    m_table->setTree({});
    rearrange([&] { m_table->setRows(count, std::move(cells)); });
    shareWidth();
}

void TableView::setTreeRows(std::vector<TreeRow> rows, TableModel::CellFunction cells)
{
    const std::size_t count = rows.size();
    m_currentRow = -1;
    m_table->setTree(std::move(rows));
    rearrange([&] { m_table->setRows(count, std::move(cells)); });
    shareWidth();
}

void TableView::setOpen(int row, bool open)
{
    const QScopedValueRollback quiet(m_quiet, true);
    m_table->setOpen(row, open);
    setCurrentRow(m_currentRow, false);
}

void TableView::mousePressEvent(QMouseEvent* event)
{
    const QModelIndex index = indexAt(event->pos());
    const int row = m_table->rowAt(index);
    QTableView::mousePressEvent(event);
    if (const std::optional<bool> open = m_table->isOpen(row);
        open && event->button() == Qt::LeftButton && index.column() == 0 &&
        event->pos().x() < visualRect(index).left() + cellPadding + treeIndent * (m_table->depthOf(row) + 1))
        setOpen(row, !*open);
}

void TableView::setFilter(const QString& text)
{
    rearrange([&] { m_table->setFilter(text); });
}

void TableView::rearrange(const std::function<void()>& change)
{
    const QScopedValueRollback quiet(m_quiet, true);
    change();
    setCurrentRow(m_currentRow, false);
    viewport()->update();
}

void TableView::setCurrentRow(int row, bool scrollToIt)
{
    const QScopedValueRollback quiet(m_quiet, true);
    m_currentRow = row;
    for (int parent = m_table->parentOf(row); scrollToIt && parent >= 0; parent = m_table->parentOf(parent))
        m_table->setOpen(parent, true);
    const QModelIndex index = m_table->indexOfRow(row);
    if (index.row() == currentIndex().row() && index.isValid() == selectionModel()->hasSelection())
        return;
    setAutoScroll(false);
    selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    setAutoScroll(true);
    if (scrollToIt && index.isValid())
        scrollTo(index);
}

void TableView::fitHeight(int most)
{
    m_fittedRows = most;
    const bool scrollsSideways = horizontalHeader()->length() > viewport()->width();
    setFixedHeight(heightOfRows(most) + (scrollsSideways ? horizontalScrollBar()->sizeHint().height() : 0));
}

int TableView::heightOfRows(int most) const
{
    return horizontalHeader()->sizeHint().height() +
           std::clamp(m_table->rowCount(), 2, most) * verticalHeader()->defaultSectionSize() + spacing::small;
}

void TableView::setPlaceholder(const QString& text)
{
    m_placeholder = text;
    viewport()->update();
}

QByteArray TableView::toCsv() const
{
    std::vector<int> places(m_table->rowCount());
    std::iota(places.begin(), places.end(), 0);
    return m_table->toCsv(places);
}

void TableView::copy() const
{
    std::vector<int> places;
    for (const QModelIndex& index : selectionModel()->selectedRows())
        places.push_back(index.row());
    std::ranges::sort(places);
    QGuiApplication::clipboard()->setText(QString::fromUtf8(places.empty() ? toCsv() : m_table->toCsv(places)));
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QTableView::currentChanged(current, previous);
    const int row = m_table->rowAt(current);
    if (m_quiet || row < 0 || row == m_currentRow)
        return;
    m_currentRow = row;
    Q_EMIT rowChosen(row);
}

void TableView::contextMenuEvent(QContextMenuEvent* event)
{
    const QModelIndex index = event->reason() == QContextMenuEvent::Mouse ? indexAt(event->pos()) : currentIndex();
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    Q_EMIT menuOpening(menu, m_table->rowAt(index));
    menu->addSeparator();
    if (index.isValid()) {
        const TableCell cell = m_table->cell(index);
        menu->addAction("Copy Cell", this, [text = cell.fullText.isEmpty() ? cell.text : cell.fullText] {
            QGuiApplication::clipboard()->setText(text);
        });
        menu->addAction("Copy Rows\tCtrl+C", this, &TableView::copy);
    }
    menu->addAction("Copy Table", this, [this] { QGuiApplication::clipboard()->setText(QString::fromUtf8(toCsv())); });
    menu->addAction("Save as CSV…", this, [this] { saveBytes(this, m_name + ".csv", toCsv()); });
    menu->popup(event->globalPos());
}

void TableView::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy))
        copy();
    else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && m_currentRow >= 0)
        Q_EMIT rowActivated(m_currentRow);
    else if (m_table->isTree() && (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right))
        setOpen(m_currentRow, event->key() == Qt::Key_Right);
    else
        QTableView::keyPressEvent(event);
}

void TableView::focusInEvent(QFocusEvent* event)
{
    // The base class would move to the first row, and so change the document's selection.
    QAbstractScrollArea::focusInEvent(event); // NOLINT(bugprone-parent-virtual-call)
    viewport()->update();
}

void TableView::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    shareWidth();
    if (m_fittedRows > 0 && event->size().width() != event->oldSize().width())
        fitHeight(m_fittedRows);
}

void TableView::shareWidth()
{
    const QScopedValueRollback sharing(m_sharingWidth, true);
    std::vector<int> widths = m_widths;
    const int count = static_cast<int>(widths.size());
    const int sharers = static_cast<int>(std::ranges::count(widths, 0));
    const auto leftOver = [&] { return viewport()->width() - std::accumulate(widths.begin(), widths.end(), 0); };
    // Frees `each` for every shared column, from the others in proportion to what they have beyond `least`.
    const auto makeRoom = [&](int each, const auto& least) {
        std::vector<int> spare(widths.size());
        for (int i = 1; i < count; ++i) {                                      // The first column names the row.
            if (m_widths[i] > 0 && m_widths[i] == m_table->columns()[i].width) // One that the user dragged stays so.
                spare[i] = std::max(widths[i] - least(i), 0);
        }
        const int allSpare = std::accumulate(spare.begin(), spare.end(), 0);
        const int taken = std::clamp(sharers * each - leftOver(), 0, allSpare);
        for (int i = 0; taken > 0 && i < count; ++i)
            widths[i] -= (spare[i] * taken + allSpare - 1) / allSpare;
    };
    int wanted = narrowestSharedColumn;
    if (leftOver() < sharers * roomySharedColumn) {
        for (int i = 0; i < count; ++i)
            wanted = widths[i] == 0 ? std::clamp(neededColumnWidth(*this, i), wanted, roomySharedColumn) : wanted;
        makeRoom(wanted, [&](int i) { return neededColumnWidth(*this, i); });
        wanted = std::min(wanted, crampedSharedColumn);
        makeRoom(wanted, [&](int i) { return m_table->columns()[i].numeric ? widths[i] : narrowestCutColumn; });
    }
    // A table that scrolls sideways in any case need not cut its names so short.
    const int shared = leftOver() >= sharers * narrowestSharedColumn ? leftOver() / std::max(sharers, 1) : wanted;
    for (int i = 0; i < count; ++i)
        setColumnWidth(i, widths[i] > 0 ? widths[i] : shared);
}

void TableView::paintEvent(QPaintEvent* event)
{
    QTableView::paintEvent(event);
    if (m_table->rowCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(theme().mutedText);
    painter.drawText(viewport()->rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_placeholder);
}

} // namespace wg::ui
