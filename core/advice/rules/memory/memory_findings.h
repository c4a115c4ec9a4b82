#pragma once

#include "core/advice/finding.h"
#include "core/analysis/memory/memory_growth.h"
#include "core/analysis/memory/out_of_memory.h"

#include <functional>

// What the rules about memory share.

namespace wg {

constexpr std::int64_t leastGrownBytes = 1 << 20;

std::string ownerBytes(const MemoryOwner& owner);

/// A finding with a bar for each of the largest owners.
Finding aboutOwners(const Run& run, const std::vector<MemoryOwner>& owners,
                    const std::function<std::string(const MemoryOwner&)>& valueOf = ownerBytes);

std::string hintToCollect(const Run& run);

bool wasGivenBack(const MemoryGrowth& growth, const OutOfMemory& end);

/// Growth is the cause of a failure only if the request would have fitted without it.
bool hasFilledMemory(const MemoryGrowth& growth, const std::optional<OutOfMemory>& end);

} // namespace wg
