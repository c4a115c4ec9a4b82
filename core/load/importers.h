#pragma once

#include "core/load/trace/import_progress.h"

namespace wg {

struct Trace;

/// Reads a whole file into `trace`, or throws TraceRefusal or ImportCancelled.
using Importer = void (*)(const std::string& path, Trace& trace, ImportProgress& progress);

/// Trace Event JSON, plain or gzip: PyTorch's, XLA's and our own export.
void importJson(const std::string& path, Trace& trace, ImportProgress& progress);

/// The SQLite export of Nsight Systems.
void importNsight(const std::string& path, Trace& trace, ImportProgress& progress);

} // namespace wg
