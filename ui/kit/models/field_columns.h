#pragma once

#include "core/tables/fields.h"
#include "ui/kit/models/table_model.h"

namespace wg::ui {

/// A field of one of the report's tables, by its key, and the pixels that it gets; 0 shares what is left.
struct ShownField {
    std::string_view key;
    int width = 0;
};

TableColumn tableColumnOf(const Column& column, int width);

/// With a kernel, its name and its shares get its colour.
TableCell tableCellOf(const Column& column, const Cell& value, const Run& run, KernelId kernel);

/// Some fields of one of the report's tables as the columns of a TableView, so that both show the same figures under
/// the same titles.
template <class Row>
class FieldColumns {
public:
    FieldColumns(const Fields<Row>& fields, std::initializer_list<ShownField> shown)
    {
        for (const ShownField& each : shown) {
            const auto field = std::ranges::find(fields, each.key,
                                                 [](const Field<Row>& f) -> std::string_view { return f.column.key; });
            m_fields.push_back(fields.at(static_cast<std::size_t>(field - fields.begin())));
            m_columns.push_back(tableColumnOf(field->column, each.width));
        }
    }

    const std::vector<TableColumn>& columns() const { return m_columns; }

    TableCell cell(const Run& run, const Row& row, int column) const
    {
        const Field<Row>& field = m_fields[static_cast<std::size_t>(column)];
        KernelId kernel;
        if constexpr (requires { row.kernel; })
            kernel = row.kernel;
        return tableCellOf(field.column, field.value(run, row), run, kernel);
    }

    /// For TableView::setRows().
    TableModel::CellFunction cells(RunPtr run, std::vector<Row> rows) const
    {
        return [self = *this, run = std::move(run), rows = std::move(rows)](int row, int column) {
            return self.cell(*run, rows[static_cast<std::size_t>(row)], column);
        };
    }

private:
    Fields<Row> m_fields;
    std::vector<TableColumn> m_columns;
};

} // namespace wg::ui
