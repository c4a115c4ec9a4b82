#pragma once

#include "core/analysis/memory/memory_use.h"
#include "core/analysis/stacks/flame.h"

namespace wg {

/// The allocations of one line, category and module that are alive at some moment.
struct MemoryOwner {
    ProcessId process;
    DeviceId device;
    std::int64_t bytes = 0;
    std::optional<std::uint64_t> count; ///< Nothing for tensors that were not recorded.
    double share = 0;                   ///< Of all that is allocated.
    MemoryCategory category{};
    Allocator allocator{};
    std::string_view library;
    std::string module; ///< With # for the numbers of layers, if it stands for several.
    FrameId line;
    StackId stack; ///< That of most of its bytes.
    std::size_t stacks = 0;
    std::int64_t largestBytes = 0;

    /// What it is compared by.
    using Key = std::tuple<std::string_view, std::uint32_t, MemoryCategory, Allocator, std::string_view, std::string>;
    Key key;
};

/// Sorts them by their bytes, and gives each its share of the sum.
void rankOwners(std::vector<MemoryOwner>& owners);

struct MemoryOwners {
    MemoryPoint point;
    std::vector<MemoryOwner> owners; ///< Largest first. They add up to what is allocated.
    std::vector<StackedBytes> stacks;

    /// If set, the owners are those of this other moment, and what `point` has more is unknown.
    std::optional<TimeNs> carriedFromNs;

    std::int64_t bytesOf(MemoryCategory category) const;
    double shareWithLine() const;
};

/// It reads all of the allocations.
MemoryOwners ownersAt(const MemoryUse& use, const MemoryPoint& point);

/// Where the peak lies in light steps, these are the owners at the highest moment of the detailed ones.
const MemoryOwners& ownersAtPeak(const MemoryUse& use);

/// Whether recording it again with `--collect memory` would name more owners.
bool couldNameMore(const Run& run);

/// The unused parts of PyTorch's segments.
struct FreeBlocks {
    std::optional<std::int64_t> largestBytes; ///< Nothing unless every live tensor was recorded.

    /// The recorded tensors in segments that are over a seventh free. Each has a share of those free bytes in place of
    /// its own.
    std::vector<MemoryOwner> holders;
};

FreeBlocks freeBlocksAt(const MemoryUse& use, const MemoryPoint& point);

/// "train.py:15", "NCCL", "unknown"; with the module, "train.py:15 in h.#.mlp (GPT2MLP)".
std::string describeOwner(const Run& run, const MemoryOwner& owner);

} // namespace wg
