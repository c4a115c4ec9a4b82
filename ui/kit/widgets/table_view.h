#pragma once

#include "ui/kit/models/table_model.h"

#include <QTableView>

class QMenu;

namespace wg::ui {

/// The table of every page: sorting, search, bars in cells, copy, and save as CSV. Rows are the caller's numbers.
class TableView : public QTableView {
    Q_OBJECT

public:
    /// `name` is suggested for a saved file: "kernels".
    TableView(const QString& name, std::vector<TableColumn> columns);

    TableModel& table() const { return *m_table; }

    /// Also removes the rows.
    void setColumns(std::vector<TableColumn> columns);
    /// As TableModel::setRows(). The current row keeps its number: call setCurrentRow() if that now means another.
    void setRows(std::size_t count, TableModel::CellFunction cells);
    /// The same for a tree. A click on a row's arrow, or the left and right keys, close and open it.
    void setTreeRows(std::vector<TreeRow> rows, TableModel::CellFunction cells);
    void clear() { setRows(0, nullptr); }
    void setFilter(const QString& text);

    /// -1 for none.
    int currentRow() const { return m_currentRow; }
    /// Marks a row, or none with -1, without a signal.
    void setCurrentRow(int row, bool scrollToIt = true);

    /// Makes it just tall enough for its rows, or for `most` of them.
    void fitHeight(int most);
    int heightOfRows(int most) const;

    /// Shown in place of rows when there are none.
    void setPlaceholder(const QString& text);

    /// The selected rows as CSV, or all if none is selected.
    void copy() const;
    QByteArray toCsv() const;

Q_SIGNALS:
    /// The user moved to a row, by mouse or keyboard.
    void rowChosen(int row);
    /// A double click or Enter.
    void rowActivated(int row);
    /// The context menu is about to open on a row, or on none (-1): add to it.
    void menuOpening(QMenu* menu, int row);

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void rearrange(const std::function<void()>& change);
    void setOpen(int row, bool open);
    void shareWidth();

    TableModel* m_table;
    QString m_name;
    QString m_placeholder;
    std::vector<int> m_widths; ///< Of the columns when there is room: as declared, or as the user has dragged them.
    int m_fittedRows = 0;
    int m_currentRow = -1;
    bool m_sharingWidth = false;
    bool m_quiet = false;
};

} // namespace wg::ui
