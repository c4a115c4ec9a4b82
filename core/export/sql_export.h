#pragma once

#include "core/base/result.h"
#include "core/store/run.h"

namespace wg {

/// Writes the run's events, and the tables of its report, as an SQLite database. docs/export.md has the schema. `path`
/// is an empty file.
Status exportSql(const Run& run, const std::string& path);

} // namespace wg
