#pragma once

#include "core/report/table.h"

#include <span>
#include <string_view>

namespace wg {

/// For a terminal. Text from the recording cannot carry control characters into it.
std::string writeText(std::span<const Table> tables);

/// One object, with "schema" and a key for each table. Invalid UTF-8 is replaced.
std::string writeJson(std::span<const Table> tables);

/// RFC 4180. Several tables are parted by an empty line, each under a row with its name.
std::string writeCsv(std::span<const Table> tables);

/// Text as a CSV field. One that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csvText(std::string_view text);

/// For Table::text: an indented label, and beside it `text`, wrapped and made printable.
std::string labelledLine(std::string_view label, std::string_view text);

} // namespace wg
