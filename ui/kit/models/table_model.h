#pragma once

#include <QAbstractTableModel>
#include <QColor>

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace wg::ui {

struct TableColumn {
    QString title;
    QString toolTip;      ///< Plain text that explains the column.
    bool numeric = false; ///< Right-aligned, sorted by value, and largest first on the first click.
    int width = 0;        ///< In pixels. The columns with 0 share what is left.
    QString unit;         ///< Of the cells' `value`, for the CSV heading: "ns".
    bool code = false;    ///< In the fixed-width font.
};

struct BarSegment {
    double fraction = 0; ///< Of the cell's width.
    QColor color;
};

/// All text is plain.
struct TableCell {
    QString text;
    std::optional<double> value; ///< To sort by, and for CSV. A numeric cell without one sorts last.
    std::vector<BarSegment> bar; ///< A share, or a stacked bar, drawn beside the text.
    QColor swatch;               ///< A dot before the text, if valid.
    QString fullText;            ///< If `text` is a short form: what is shown on hover, searched and copied.
    QString toolTip;             ///< Instead of `fullText`.
    bool muted = false;
};

/// A row's place in a table that is a tree.
struct TreeRow {
    int parent = -1; ///< An earlier row.
    QString key;     ///< By which it stays open or closed, once the user has chosen.
    bool isOpen = false;
};

TableCell durationCell(double ns);
TableCell countCell(std::uint64_t count);
/// A percentage with a bar, in the accent colour unless another is given.
TableCell shareCell(double fraction, const QColor& color = {});
/// A dash, for what was not measured.
TableCell absentCell(const QString& why = "Not measured");

/// A sortable, searchable table whose cells are made on demand, so that its cost follows the rows in view. A "row" in
/// this interface is the caller's number for it, whatever the order on screen.
class TableModel : public QAbstractTableModel {
public:
    using CellFunction = std::function<TableCell(int row, int column)>;

    using QAbstractTableModel::QAbstractTableModel;

    void setColumns(std::vector<TableColumn> columns);
    const std::vector<TableColumn>& columns() const { return m_columns; }

    /// `cells` is kept until the next call, so it should own what it reads. Order, search and scroll position stay.
    void setRows(std::size_t count, CellFunction cells);
    /// Call it before setRows(), with an entry for each row, or with none for a flat table. Sorting then keeps children
    /// under their parents, and a search shows the matches with their parents.
    void setTree(std::vector<TreeRow> rows);
    bool isTree() const { return !m_tree.empty(); }
    int parentOf(int row) const { return isTree() && row >= 0 ? m_tree.at(static_cast<std::size_t>(row)).parent : -1; }
    int depthOf(int row) const;
    /// Nothing for a row without children.
    std::optional<bool> isOpen(int row) const;
    void setOpen(int row, bool open);

    void clear() { setRows(0, nullptr); }

    /// Keeps the rows in which a text column contains `text`, in any case.
    void setFilter(const QString& text);

    /// -1 for an invalid index.
    int rowAt(const QModelIndex& index) const;
    /// Invalid if the row is filtered out.
    QModelIndex indexOfRow(int row) const;
    TableCell cell(const QModelIndex& index) const;

    /// The rows at the given places on screen under a heading, with full names and unrounded numbers.
    QByteArray toCsv(const std::vector<int>& places) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// Column -1 is the caller's order.
    void sort(int column, Qt::SortOrder order) override;

private:
    std::vector<int> arrange(int count, const CellFunction& cells) const;
    std::vector<int> nest(const std::vector<int>& sorted, const std::vector<bool>& matches) const;
    void reorder();

    std::vector<TableColumn> m_columns;
    CellFunction m_cells;
    int m_count = 0;
    std::vector<int> m_order; ///< The rows on screen.
    std::vector<TreeRow> m_tree;
    std::vector<bool> m_hasChildren;
    std::map<QString, bool> m_chosenOpen;
    QString m_filter;
    int m_sortColumn = -1;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
};

} // namespace wg::ui
