#pragma once

#include "core/format/memory_records.h"
#include "core/store/append_only.h"
#include "core/store/event.h"

namespace wg {

struct Allocation {
    TimeNs beginNs = 0;
    std::int64_t bytes = 0;
    std::uint64_t address = 0;
    StackId stack;
    Allocator allocator{};
};

struct Release {
    TimeNs timeNs = 0;
    std::uint32_t allocation = 0; ///< Its index.
    bool isByOtherThread = false; ///< Than the one that allocated it.
};

struct TensorTotals {
    TimeNs timeNs = 0;
    std::int64_t allocatedBytes = 0;
    std::int64_t reservedBytes = 0;
};

struct AllocationFailure {
    TimeNs timeNs = 0;
    std::int64_t bytes = 0;
    std::int64_t freeBytes = -1;
    StackId stack;
    Allocator allocator{};
};

/// What one process has allocated on one GPU. Unless `memory` was collected, only some of its tensors are here.
struct MemoryLog {
    ProcessId process;
    DeviceId device;
    AppendOnly<Allocation> allocations; ///< Nearly in time order.
    AppendOnly<Release> releases;
    AppendOnly<TensorTotals> totals; ///< In time order. Empty without PyTorch.
    AppendOnly<AllocationFailure> failures;
};

} // namespace wg
