#pragma once

#include "core/capture/context/collect_context.h"

#include <optional>

// Page migrations of managed memory.

namespace wg {

/// Has CUPTI trace them from the first managed allocation on. It cannot be asked before CUDA has started.
void watchManagedMemory(CollectContext& context);

/// Nothing for a record that is no transfer. The times are left to the caller.
std::optional<TransferRecord> readMigration(const CUpti_ActivityUnifiedMemoryCounter2& counter);

/// The driver moves a few pages at a time. This joins the pieces that follow each other closely.
std::vector<TransferRecord> joinMigrations(std::vector<TransferRecord> pieces);

} // namespace wg
