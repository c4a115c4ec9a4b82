#pragma once

#include "core/base/result.h"
#include "core/base/time.h"

#include <string_view>

namespace wg {

/// How much of a recording to read.
struct LoadOptions {
    TimeRange range = TimeRange::all(); ///< What lies wholly outside it is skipped, and takes no memory.
    std::uint64_t memoryBytes = 0;      ///< The most that the run may take; 0 is most of what is free.
    std::size_t mostNames =
        SIZE_MAX; ///< Later distinct names, apart from C++ symbols, are left out, with their ranges.
};

/// Reads "BEGIN:END", in seconds from the start of the run. Either may be left out.
Result<TimeRange> parseTimeRange(std::string_view text);

/// What this process can still take: the least that the machine, its control group and its own limits allow.
std::uint64_t freeMemoryBytes();

} // namespace wg
