#pragma once

#include "core/base/result.h"
#include "core/load/trace/import_progress.h"

namespace wg {

struct Trace;

/// Reads a whole file into `trace`, or throws TraceRefusal or ImportCancelled.
using Importer = void (*)(const std::string& path, Trace& trace, ImportProgress& progress);

/// Trace Event JSON, plain or gzip: PyTorch's, XLA's and our own export.
void importJson(const std::string& path, Trace& trace, ImportProgress& progress);

/// The SQLite export of Nsight Systems.
void importNsight(const std::string& path, Trace& trace, ImportProgress& progress);

/// By the file's first bytes. Null for a recording, and for a file of which nothing is known. A format that is known
/// and cannot be read is an error that says how to convert it.
Result<Importer> importerFor(const std::string& path);

} // namespace wg
