#pragma once

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/format/names/named_metric_table.h"

#include <algorithm>
#include <stdexcept>

namespace wg {

/// A literal that names a row of `Table`. A misspelt one does not compile, where it would silently never match.
template <const auto& Table>
struct CheckedName {
    consteval CheckedName(const char* literal) : name(literal) // NOLINT(google-explicit-constructor)
    {
        if (std::ranges::none_of(Table, [this](const auto& row) { return row.name == name; }))
            throw std::invalid_argument("the table has no such name");
    }

    std::string_view name;
};

using CounterName = CheckedName<namedMetricTable>;
using StallName = CheckedName<stallReasons>;

} // namespace wg
