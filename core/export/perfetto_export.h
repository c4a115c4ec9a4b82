#pragma once

#include "core/base/result.h"
#include "core/store/run.h"

namespace wg {

/// Writes Trace Event JSON in PyTorch's dialect, which Perfetto, chrome://tracing and our own importer read. It goes to
/// the file as it is made. `path` must exist.
Status exportPerfetto(const Run& run, const std::string& path);

} // namespace wg
