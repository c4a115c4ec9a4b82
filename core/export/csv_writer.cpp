#include "core/base/text.h"
#include "core/export/writers.h"

#include <cmath>
#include <fmt/format.h>

namespace wg {
namespace {

struct CellCsv {
    std::string operator()(std::monostate) const { return {}; }
    std::string operator()(bool value) const { return value ? "true" : "false"; }
    std::string operator()(std::int64_t value) const { return std::to_string(value); }
    std::string operator()(double value) const { return std::isfinite(value) ? fmt::format("{}", value) : ""; }
    std::string operator()(const std::string& text) const { return csvText(text); }

    std::string operator()(const IdList& list) const
    {
        std::vector<std::string> parts;
        for (const std::int64_t value : list)
            parts.push_back(std::to_string(value));
        return join(parts, " ");
    }

    std::string operator()(const NamedCounts& counts) const
    {
        std::vector<std::string> parts;
        for (const auto& [name, count] : counts)
            parts.push_back(fmt::format("{}:{}", name, count));
        return csvText(join(parts, " "));
    }
};

} // namespace

std::string csvText(std::string_view text)
{
    std::string field = printable(text, "\t\r\n");
    const std::size_t first = field.find_first_not_of(' ');
    if (first != std::string::npos && contains("=+-@\t\r", std::string_view(field).substr(first, 1)))
        field.insert(0, 1, '\'');
    if (field.find_first_of(",;\"\t\r\n") == std::string::npos)
        return field;
    return '"' + join(split(field, '"'), "\"\"") + '"';
}

std::string writeCsv(std::span<const Table> tables)
{
    std::vector<std::string> sections;
    for (const Table& table : tables) {
        std::string text = tables.size() > 1 ? "# " + table.name + '\n' : "";
        std::vector<std::string> fields;
        for (const Column& column : table.columns)
            fields.push_back(csvText(column.key));
        text += join(fields, ",") + '\n';
        for (const std::vector<Cell>& row : table.rows) {
            for (std::size_t c = 0; c < row.size(); ++c)
                fields[c] = std::visit(CellCsv{}, row[c]);
            text += join(fields, ",") + '\n';
        }
        sections.push_back(std::move(text));
    }
    return join(sections, "\n");
}

} // namespace wg
