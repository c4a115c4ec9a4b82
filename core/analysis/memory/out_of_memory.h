#pragma once

#include "core/analysis/memory/memory_owners.h"

namespace wg {

/// The failure from which a process did not recover, and the state at that moment.
struct OutOfMemory {
    AllocationFailure failure;
    MemoryOwners held;
    FreeBlocks freeBlocks;
    std::int64_t othersBytes = 0; ///< What was neither free nor its own, if the request would have fitted into that.

    /// Whether the request would have fitted into what PyTorch had reserved and did not use, which was much.
    bool isFragmentation() const;
};

/// Nothing if the process went on working after each failure.
const std::optional<OutOfMemory>& outOfMemoryOf(const MemoryUse& use);

/// The driver's refusals after which PyTorch freed its cache and got the memory.
std::vector<AllocationFailure> allocatorRetries(const MemoryUse& use);

/// Three sentences: the request, the state, and the owners.
std::array<std::string, 3> describeOutOfMemory(const MemoryUse& use, const OutOfMemory& end);

} // namespace wg
