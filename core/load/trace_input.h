#pragma once

#include "core/base/time.h"
#include "core/load/importers.h"
#include "core/load/input.h"

namespace wg {

/// Runs an importer on a thread of its own. A refusal that comes within `patienceNs` is returned here, and a later one
/// by Input::next(). With no patience, it always comes from there.
Result<std::unique_ptr<Input>> startImport(const InputFile& file, Importer importer,
                                           std::shared_ptr<ImportBudget> budget, DurationNs patienceNs);

} // namespace wg
