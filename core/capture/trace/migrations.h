#pragma once

#include "core/capture/context/collect_context.h"

#include <mutex>
#include <optional>

// Page migrations of managed memory.

namespace wg {

/// Has CUPTI trace them from the first managed allocation on. It cannot be asked before CUDA has started.
class MigrationTrace {
public:
    explicit MigrationTrace(CollectContext& context);

    /// Starts at once, for a program that may have allocated such memory before we came.
    Status start();
    bool hasStarted() const { return m_hasStarted; }

private:
    CollectContext& m_context;
    std::once_flag m_tried;
    std::atomic<bool> m_hasStarted = false;
    Status m_status;
};

/// Nothing for a record that is no transfer. The times are left to the caller.
std::optional<TransferRecord> readMigration(const CUpti_ActivityUnifiedMemoryCounter2& counter);

/// The driver moves a few pages at a time. This joins the pieces that follow each other closely.
std::vector<TransferRecord> joinMigrations(std::vector<TransferRecord> pieces);

} // namespace wg
