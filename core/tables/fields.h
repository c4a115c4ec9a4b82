#pragma once

#include "core/store/run.h"
#include "core/tables/table.h"

#include <cmath>
#include <functional>

// A table is defined once, as a list of fields over the rows of some analysis. The text report, JSON, CSV, SQL, Python
// and the window are all made from that list.

namespace wg {

template <class T>
Cell toCell(const T& value)
{
    if constexpr (requires { value.has_value(); })
        return value ? toCell(*value) : Cell();
    else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
        return integer(value);
    else if constexpr (std::is_convertible_v<T, std::string_view>)
        return std::string(value);
    else
        return value;
}

/// A time that was computed, in the whole nanoseconds that the report promises.
inline Cell wholeNs(double ns)
{
    return integer(std::llround(ns));
}

template <class Row>
struct Field {
    /// `get` is a member of Row, or a function of the row, or of the run and the row. It gives a number, a text, a
    /// Cell, or an optional one for what may not have been measured.
    template <class Get>
    Field(Column itsColumn, Get get)
        : column(std::move(itsColumn)), value([get = std::move(get)]([[maybe_unused]] const Run& run, const Row& row) {
              if constexpr (std::is_invocable_v<Get, const Row&>)
                  return toCell(std::invoke(get, row));
              else
                  return toCell(get(run, row));
          })
    {}

    Column column;
    std::function<Cell(const Run&, const Row&)> value;
};

template <class Row>
using Fields = std::vector<Field<Row>>;

/// The first `top` of the rows, with a note of how many were cut.
template <class Row>
Table tabulate(std::string title, const Fields<Row>& fields, const Run& run, const std::vector<Row>& rows,
               std::optional<std::size_t> top = {})
{
    Table table{.title = std::move(title)};
    for (const Field<Row>& field : fields)
        table.columns.push_back(field.column);
    const std::size_t count = std::min(rows.size(), top.value_or(SIZE_MAX));
    for (const Row& row : std::span(rows).first(count)) {
        std::vector<Cell>& cells = table.rows.emplace_back();
        for (const Field<Row>& field : fields)
            cells.push_back(field.value(run, row));
    }
    table.omittedRows = rows.size() - count;
    return table;
}

/// A table that is one object in JSON.
template <class Row>
Table tabulateOne(std::string title, const Fields<Row>& fields, const Run& run, const Row& row)
{
    Table table = tabulate(std::move(title), fields, run, {row});
    table.single = true;
    return table;
}

// For rows that have a `kernel`.

inline constexpr auto fullKernelName = [](const Run& run, const auto& row) { return run[run[row.kernel].name]; };
inline constexpr auto shortKernelName = [](const Run& run, const auto& row) { return run[run[row.kernel].shortName]; };

} // namespace wg
