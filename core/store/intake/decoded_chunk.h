#pragma once

#include "core/format/event_records.h"
#include "core/format/memory_records.h"

#include <variant>
#include <vector>

namespace wg {

/// A chunk, with its records if it is of a type that makes up the bulk of a run.
struct DecodedChunk {
    Chunk chunk;
    std::variant<std::monostate, std::vector<KernelRecord>, std::vector<CallRecord>, std::vector<RangeRecord>,
                 std::vector<AllocationRecord>>
        records;
};

} // namespace wg
