#pragma once

#include "core/store/type_sums.h"

// In which NVTX ranges, and operators of an imported trace, GPU work was launched.

namespace wg {

struct RangeNames {
    std::vector<StringId> byType;
    std::map<StringId, std::string> series;
};

/// The name to use for each type of range. Names that differ only by numbers, and that each come once, count a loop:
/// "step 1", "step 2". They all get one of those names, which goes into `series`. Names that recur, as "layer 1" and
/// "layer 2" do, stay apart.
RangeNames mergeSeries(const Run& run);

/// The launches of one type from within one nesting of ranges.
struct RangeShare {
    TypeId type;
    std::vector<StringId> ranges; ///< Outermost first.
    DurationNs totalNs = 0;
    std::uint64_t count = 0;
    TimeNs longestStartNs = 0;
};

struct RangeShares {
    std::vector<RangeShare> shares;
    std::map<StringId, std::string> series; ///< Names that stand for a numbered series, with a label such as "step #".
    bool estimated = false;
};

/// Splits each type's sum over `range` among the ranges that were open at its launches. With more than `budget`
/// launches, it splits in the proportions of a sample of about that size.
RangeShares splitByRanges(const Run& run, TimeRange range, const std::vector<TypeSum>& sums,
                          std::uint64_t budget = 200'000);

/// The longest event of a type that starts in `range`. It reads three blocks of each row at most.
std::optional<Event> longestOfType(const Run& run, TypeId type, TimeRange range);

} // namespace wg
