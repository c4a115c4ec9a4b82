#include "core/export/writers.h"

#include <nlohmann/json.hpp>

namespace wg {
namespace {

using Json = nlohmann::ordered_json;

struct CellJson {
    Json operator()(std::monostate) const { return nullptr; }
    Json operator()(const auto& value) const { return value; }
    Json operator()(const NamedCounts& counts) const
    {
        Json object = Json::object();
        for (const auto& [name, count] : counts)
            object[name] = count;
        return object;
    }
};

std::string rowJson(const Table& table, const std::vector<Cell>& row)
{
    Json object = Json::object();
    for (std::size_t c = 0; c < row.size(); ++c)
        object[table.columns[c].key] = std::visit(CellJson{}, row[c]);
    return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

std::string writeJson(std::span<const Table> tables)
{
    // A row a line: easy to read and to grep, and no tree of the whole report is built.
    std::string text = "{\"schema\":1";
    for (const Table& table : tables) {
        text += ",\n" + Json(table.name).dump() + ':';
        if (table.single) {
            text += rowJson(table, table.rows.at(0));
            continue;
        }
        text += '[';
        for (const std::vector<Cell>& row : table.rows)
            text += (&row == table.rows.data() ? "\n  " : ",\n  ") + rowJson(table, row);
        text += ']';
    }
    return text + "}\n";
}

} // namespace wg
