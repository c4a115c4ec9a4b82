#include "ui/kit/models/table_model.h"

#include "core/base/units.h"
#include "core/export/writers.h"
#include "ui/kit/theme/text.h"

#include <cmath>

namespace wg::ui {
namespace {

const QString& wholeText(const TableCell& cell)
{
    return cell.fullText.isEmpty() ? cell.text : cell.fullText;
}

bool hasValue(const TableCell& cell)
{
    return cell.value && std::isfinite(*cell.value);
}

QByteArray csvField(const QString& text)
{
    return QByteArray::fromStdString(csvText(text.toStdString()));
}

} // namespace

TableCell durationCell(double ns)
{
    return {.text = toQt(formatDuration(ns)), .value = ns};
}

TableCell countCell(std::uint64_t count)
{
    return {.text = toQt(formatCount(count)), .value = static_cast<double>(count)};
}

TableCell shareCell(double fraction, const QColor& color)
{
    return {.text = toQt(formatPercent(fraction)),
            .value = fraction,
            .bar = {{fraction, color.isValid() ? color : theme().accent}}};
}

TableCell absentCell(const QString& why)
{
    return {.text = "–", .toolTip = why, .muted = true};
}

void TableModel::setColumns(std::vector<TableColumn> columns)
{
    beginResetModel();
    m_columns = std::move(columns);
    m_cells = nullptr;
    m_count = 0;
    m_order.clear();
    m_tree.clear();
    endResetModel();
}

std::vector<int> TableModel::arrange(int count, const CellFunction& cells) const
{
    const auto matches = [&](int row) {
        for (int column = 0; column < columnCount(); ++column) {
            if (m_columns[column].numeric)
                continue;
            const TableCell cell = cells(row, column);
            if (cell.text.contains(m_filter, Qt::CaseInsensitive) ||
                cell.fullText.contains(m_filter, Qt::CaseInsensitive))
                return true;
        }
        return false;
    };
    std::vector<int> order;
    std::vector<bool> matching(count);
    for (int row = 0; row < count; ++row) {
        matching[row] = m_filter.isEmpty() || matches(row);
        if (matching[row] || isTree())
            order.push_back(row);
    }
    if (m_sortColumn < 0 || m_sortColumn >= columnCount())
        return nest(order, matching);

    std::vector<double> values(count, NAN);
    std::vector<QString> texts(count);
    for (const int row : order) {
        TableCell cell = cells(row, m_sortColumn);
        if (hasValue(cell))
            values[row] = *cell.value;
        texts[row] = std::move(cell.text);
    }
    std::ranges::stable_sort(order, [&](int a, int b) {
        if (std::isnan(values[a]) != std::isnan(values[b]))
            return std::isnan(values[b]);
        if (m_sortOrder == Qt::DescendingOrder)
            std::swap(a, b);
        return std::isnan(values[a]) ? texts[a].compare(texts[b], Qt::CaseInsensitive) < 0 : values[a] < values[b];
    });
    return nest(order, matching);
}

std::vector<int> TableModel::nest(const std::vector<int>& sorted, const std::vector<bool>& matches) const
{
    if (!isTree())
        return sorted;
    std::vector<bool> isKept = matches;
    for (int row = static_cast<int>(isKept.size()); row-- > 0;) {
        if (isKept[row] && parentOf(row) >= 0)
            isKept[parentOf(row)] = true;
    }
    std::map<int, std::vector<int>> children;
    for (const int row : sorted) {
        if (isKept[row])
            children[parentOf(row)].push_back(row);
    }
    std::vector<int> order;
    for (std::vector<int> next(children[-1].rbegin(), children[-1].rend()); !next.empty();) {
        const int row = order.emplace_back(next.back());
        next.pop_back();
        if (isOpen(row) == true)
            next.insert(next.end(), children[row].rbegin(), children[row].rend());
    }
    return order;
}

void TableModel::setTree(std::vector<TreeRow> rows)
{
    m_tree = std::move(rows);
    m_hasChildren.assign(m_tree.size(), false);
    for (const TreeRow& row : m_tree) {
        if (row.parent >= 0)
            m_hasChildren[row.parent] = true;
    }
}

int TableModel::depthOf(int row) const
{
    return parentOf(row) < 0 ? 0 : depthOf(parentOf(row)) + 1;
}

std::optional<bool> TableModel::isOpen(int row) const
{
    if (!isTree() || row < 0 || !m_hasChildren[row])
        return std::nullopt;
    const auto chosen = m_chosenOpen.find(m_tree[row].key);
    return !m_filter.isEmpty() || (chosen != m_chosenOpen.end() ? chosen->second : m_tree[row].isOpen);
}

void TableModel::setOpen(int row, bool open)
{
    if (isOpen(row) != !open)
        return;
    m_chosenOpen[m_tree[row].key] = open;
    reorder();
}

void TableModel::setRows(std::size_t count, CellFunction cells)
{
    // No reset, which would disturb the scroll position and a click in progress while the run is live.
    std::vector<int> order = arrange(static_cast<int>(count), cells);
    const int before = rowCount();
    const int after = static_cast<int>(order.size());
    if (after < before) {
        beginRemoveRows({}, after, before - 1);
        m_order.resize(after);
        endRemoveRows();
    } else if (after > before) {
        beginInsertRows({}, before, after - 1);
        m_order.resize(after, -1);
        endInsertRows();
    }
    m_order = std::move(order);
    m_cells = std::move(cells);
    m_count = static_cast<int>(count);

    if (after > 0)
        Q_EMIT dataChanged(index(0, 0), index(after - 1, columnCount() - 1));
}

void TableModel::reorder()
{
    setRows(m_count, m_cells);
}

void TableModel::setFilter(const QString& text)
{
    m_filter = text.trimmed();
    reorder();
}

void TableModel::sort(int column, Qt::SortOrder order)
{
    m_sortColumn = column;
    m_sortOrder = order;
    reorder();
}

int TableModel::rowAt(const QModelIndex& index) const
{
    return index.isValid() && index.row() < rowCount() ? m_order[index.row()] : -1;
}

QModelIndex TableModel::indexOfRow(int row) const
{
    return index(static_cast<int>(std::ranges::find(m_order, row) - m_order.begin()), 0);
}

TableCell TableModel::cell(const QModelIndex& index) const
{
    return rowAt(index) < 0 ? TableCell() : m_cells(rowAt(index), index.column());
}

QByteArray TableModel::toCsv(const std::vector<int>& places) const
{
    QByteArrayList fields;
    for (const TableColumn& column : m_columns)
        fields << csvField(column.unit.isEmpty() ? column.title : QString("%1 (%2)").arg(column.title, column.unit));
    QByteArray csv = fields.join(',') + "\r\n";
    for (const int place : places) {
        fields.clear();
        for (int column = 0; column < columnCount(); ++column) {
            const TableCell shown = cell(index(place, column));
            if (m_columns[column].numeric && hasValue(shown))
                fields << QByteArray::number(*shown.value, 'g', 15);
            else
                fields << (shown.text == absentCell().text ? QByteArray() : csvField(wholeText(shown)));
        }
        csv += fields.join(',') + "\r\n";
    }
    return csv;
}

int TableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_order.size());
}

int TableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const TableCell shown = cell(index);
    if (role == Qt::DisplayRole)
        return shown.text;
    if (!shown.toolTip.isEmpty())
        return plainToolTip(shown.toolTip);
    return m_columns[index.column()].numeric ? QVariant() : plainToolTip(wholeText(shown));
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const TableColumn& column = m_columns[section];
    switch (role) {
    case Qt::DisplayRole:
        return column.title;
    case Qt::ToolTipRole:
        return column.toolTip.isEmpty() ? QVariant() : plainToolTip(column.toolTip, column.title);
    case Qt::TextAlignmentRole:
        return static_cast<int>(Qt::AlignVCenter | (column.numeric ? Qt::AlignRight : Qt::AlignLeft));
    case Qt::InitialSortOrderRole:
        return column.numeric ? Qt::DescendingOrder : Qt::AscendingOrder;
    default:
        return {};
    }
}

} // namespace wg::ui
