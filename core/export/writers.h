#pragma once

#include "core/tables/text_layout.h"

#include <span>
#include <string_view>

namespace wg {

/// One object, with "schema" and a key for each table. Invalid UTF-8 is replaced.
std::string writeJson(std::span<const Table> tables);

/// RFC 4180. Several tables are parted by an empty line, each under a row with its name.
std::string writeCsv(std::span<const Table> tables);

/// Text as a CSV field. One that a spreadsheet would take for a formula gets a leading apostrophe.
std::string csvText(std::string_view text);

} // namespace wg
