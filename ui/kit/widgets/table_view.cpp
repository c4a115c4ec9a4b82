#include "ui/kit/widgets/table_view.h"

#include "ui/kit/theme/theme.h"
#include "ui/kit/widgets/saving.h"

#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QPainter>
#include <QPainterPath>
#include <QScopedValueRollback>

#include <numeric>

namespace wg::ui {
namespace {

constexpr int cellPadding = 10;
constexpr int treeIndent = 16;
constexpr int narrowestSharedColumn = 140;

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
            area.setLeft(area.left() + 18);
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
            painter->fontMetrics().elidedText(cell.text.left(400), Qt::ElideRight, static_cast<int>(area.width())));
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
        if (area.width() < 8)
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
    for (int i = 0; i < m_table->columnCount(); ++i)
        setColumnWidth(i, m_table->columns()[i].width);
    shareWidth();
}

void TableView::setRows(std::size_t count, TableModel::CellFunction cells)
{
    if (std::cmp_greater_equal(m_currentRow, count))
        m_currentRow = -1;
    m_table->setTree({});
    rearrange([&] { m_table->setRows(count, std::move(cells)); });
}

void TableView::setTreeRows(std::vector<TreeRow> rows, TableModel::CellFunction cells)
{
    const std::size_t count = rows.size();
    m_currentRow = -1;
    m_table->setTree(std::move(rows));
    rearrange([&] { m_table->setRows(count, std::move(cells)); });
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
}

void TableView::shareWidth()
{
    int left = viewport()->width();
    std::vector<int> sharing;
    for (int i = 0; i < m_table->columnCount(); ++i) {
        if (m_table->columns()[i].width > 0)
            left -= columnWidth(i);
        else if (!isColumnHidden(i))
            sharing.push_back(i);
    }
    for (const int i : sharing)
        setColumnWidth(i, std::max(left / static_cast<int>(sharing.size()), narrowestSharedColumn));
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
