#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace wg {

using IdList = std::vector<std::int64_t>;
using NamedCounts = std::vector<std::pair<std::string, std::int64_t>>;

/// One value of a report. The empty state is "not measured", which is null in JSON.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string, IdList, NamedCounts>;

inline Cell integer(auto value)
{
    return static_cast<std::int64_t>(value);
}

inline Cell textOrNull(std::string text)
{
    return text.empty() ? Cell() : Cell(std::move(text));
}

template <class IdType>
Cell idList(const std::vector<IdType>& ids)
{
    IdList list;
    list.reserve(ids.size());
    for (const IdType id : ids)
        list.push_back(id.index());
    return list;
}

/// How a column is written for people. JSON, CSV and SQL always have the raw value.
enum class Style : std::uint8_t {
    Text,
    Count,
    Number,
    Duration,
    Change, ///< A duration with its sign.
    Bytes,
    Bandwidth, ///< In bytes a second.
    Percent,
    Share, ///< A percentage of a whole, which the window draws as a bar.
    Hex,
    Extent, ///< A grid or a block.
    Kernel, ///< A short name. The window adds the kernel's colour, and its full name on hover.
};

constexpr bool isNumeric(Style style)
{
    return style != Style::Text && style != Style::Extent && style != Style::Kernel;
}

struct Column {
    std::string key;   ///< In JSON, CSV, SQL and Python. Users script against it: never rename one.
    std::string title; ///< For people. The text report leaves out a column that has none.
    Style style = Style::Text;
    std::string help;
    bool inText = true; ///< False for a column with a title that only the window has room for.
};

/// A section of a report, which every format is written from.
struct Table {
    std::string name;
    std::string title;
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows;
    bool single = false;         ///< It has one row, and is an object in JSON, not a list.
    std::size_t omittedRows = 0; ///< Cut off by --top.

    // For the text report alone.
    std::optional<std::string> text; ///< Written in place of the rows.
    std::string note;                ///< Written after them; for an empty table it says why.
};

} // namespace wg
