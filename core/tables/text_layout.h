#pragma once

#include "core/tables/table.h"

#include <span>
#include <string_view>

namespace wg {

/// For a terminal. Text from the recording cannot carry control characters into it.
std::string writeText(std::span<const Table> tables);

/// A value as people read it, in the text report and in the window.
std::string cellText(const Cell& cell, Style style);

/// For Table::text: an indented label, and beside it `text`, wrapped and made printable.
std::string labelledLine(std::string_view label, std::string_view text);

} // namespace wg
