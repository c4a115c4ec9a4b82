#include "core/tables/text_layout.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t pageWidth = 100;
constexpr std::size_t labelWidth = 12;
constexpr std::size_t widestCell = 64;

bool startsCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xC0) != 0x80;
}

std::size_t widthOf(std::string_view text)
{
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), startsCharacter));
}

std::string elided(std::string text)
{
    if (widthOf(text) <= widestCell)
        return text;
    std::size_t end = 0;
    for (std::size_t width = 0; width < widestCell - 1 || !startsCharacter(text[end]); ++end)
        width += startsCharacter(text[end]) ? 1 : 0;
    return text.substr(0, end) + "…";
}

struct CellText {
    Style style;

    std::string operator()(std::monostate) const { return "–"; }
    std::string operator()(bool value) const { return value ? "yes" : "no"; }
    std::string operator()(const std::string& text) const { return printable(text); }

    std::string operator()(std::int64_t value) const
    {
        if (style == Style::Hex)
            return fmt::format("{:#06x}", value);
        if (style == Style::Text || (style == Style::Count && value < 0))
            return std::to_string(value);
        return style == Style::Count ? formatCount(static_cast<std::uint64_t>(value))
                                     : (*this)(static_cast<double>(value));
    }

    std::string operator()(double value) const
    {
        if (style == Style::Duration)
            return formatDuration(value);
        if (style == Style::Change)
            return (value > 0 ? "+" : value < 0 ? "−" : "") + formatDuration(std::abs(value));
        if (style == Style::Bandwidth)
            return formatQuantity(value, "B/s");
        if (style == Style::Bytes)
            return formatBytes(value);
        return style == Style::Percent || style == Style::Share ? formatPercent(value) : formatNumber(value);
    }

    std::string operator()(const IdList& list) const
    {
        std::vector<std::string> parts;
        for (const std::int64_t value : list)
            parts.push_back(std::to_string(value));
        if (style != Style::Extent)
            return join(parts, ",");
        while (parts.size() > 1 && parts.back() == "1")
            parts.pop_back();
        return join(parts, "×");
    }

    /// The two largest, as shares.
    std::string operator()(const NamedCounts& counts) const
    {
        double total = 0;
        for (const auto& entry : counts)
            total += static_cast<double>(entry.second);
        std::vector<std::string> parts;
        for (const auto& [name, count] : counts) {
            const double percent = 100 * static_cast<double>(count) / total;
            if (parts.empty() || (parts.size() < 2 && percent >= 10))
                parts.push_back(fmt::format("{} {:.0f}%", printable(name), percent));
        }
        return join(parts, ", ");
    }
};

std::string rowsText(const Table& table)
{
    std::vector<std::string> lines(table.rows.size() + 1);
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
        const Column& column = table.columns[c];
        if (column.title.empty() || !column.inText)
            continue;
        std::vector<std::string> cells{column.title};
        for (const std::vector<Cell>& row : table.rows)
            cells.push_back(elided(cellText(row[c], column.style)));
        std::size_t width = 0;
        for (const std::string& cell : cells)
            width = std::max(width, widthOf(cell));
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const std::string padding(width - widthOf(cells[i]), ' ');
            lines[i] += "  " + (isNumeric(column.style) ? padding + cells[i] : cells[i] + padding);
        }
    }
    std::string text;
    for (const std::string& line : lines)
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    return text;
}

} // namespace

std::string cellText(const Cell& cell, Style style)
{
    return std::visit(CellText{style}, cell);
}

std::string labelledLine(std::string_view label, std::string_view text)
{
    std::string lines;
    std::string line = fmt::format("  {:<{}}", label, labelWidth - 3);
    for (const std::string& word : split(printable(text), ' ')) {
        if (widthOf(line) > labelWidth && widthOf(line) + 1 + widthOf(word) > pageWidth)
            lines += std::exchange(line, std::string(labelWidth - 1, ' ')) + '\n';
        line += ' ' + word;
    }
    return lines + line + '\n';
}

std::string writeText(std::span<const Table> tables)
{
    std::vector<std::string> blocks;
    for (const Table& table : tables) {
        std::string body = table.text.value_or(table.rows.empty() ? "" : rowsText(table));
        if (table.omittedRows > 0)
            body += fmt::format("  … and {} more (see --top)\n", formatCount(table.omittedRows));
        if (!table.note.empty())
            body += "  " + printable(table.note) + '\n';
        if (!body.empty())
            blocks.push_back(table.title + '\n' + body);
    }
    if (blocks.empty() && !tables.empty())
        return tables.front().title + "\n  None.\n";
    return join(blocks, "\n");
}

} // namespace wg
