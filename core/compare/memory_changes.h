#pragma once

#include "core/analysis/memory/memory_owners.h"
#include "core/compare/comparison.h"

namespace wg {

struct OwnerChange {
    std::string label; ///< As describeOwner() gives it, for the new run unless only the base has it.
    MemoryCategory category{};
    BothSides<std::int64_t> bytes;

    std::int64_t addedBytes() const { return bytes[1] - bytes[0]; }

    /// "activations: train.py:15".
    std::string describe() const;
};

/// The peaks of two runs, each of its process and GPU with the most.
struct MemoryChanges {
    /// In bytes: "allocated", and if both runs have them "reserved" and "process".
    std::vector<std::pair<std::string_view, BothSides<std::int64_t>>> peaks;

    /// Those that differ, the largest difference first. An edit moves lines, so owners are matched by file, function,
    /// module and category. Empty unless both runs have recorded them.
    std::vector<OwnerChange> owners;
};

/// Nothing unless both sides have allocations, and both or neither have tensors.
std::optional<MemoryChanges> memoryChanges(const Comparison& comparison);

/// "+1.50 MiB", "−512 B".
std::string formatBytesChange(std::int64_t bytes);

} // namespace wg
