#pragma once

#include "core/store/duration_totals.h"

namespace wg {

/// The launches of one kernel variant, or of all variants of a name. A replayed launch counts in `count` and `totalNs`,
/// with the duration of one pass; it is left out of the minimum, median and maximum unless there is no other.
struct KernelRow {
    KernelId kernel;
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    DurationNs minNs = 0;
    DurationNs medianNs = 0;
    DurationNs maxNs = 0;
    double share = 0; ///< Of the time of all kernels.
    std::uint64_t graphCount = 0;
    std::uint64_t replayedCount = 0;
    std::vector<KernelId> variants; ///< Of a name, the most time first; `kernel` is the first.

    double meanNs() const { return static_cast<double>(totalNs) / static_cast<double>(count); }
};

struct KernelTable {
    std::vector<KernelRow> rows; ///< Largest total first.
    bool mediansAreExact = true;
};

/// A row for each variant: a name, its code and a launch shape.
KernelTable kernelTable(const Run& run, TimeRange range = TimeRange::all(), Medians medians = Medians::Quick);

/// A row for each name, which is how people think of kernels.
KernelTable kernelTotals(const Run& run, TimeRange range = TimeRange::all());

/// "1024×1×1" is written "1024", and "16×16×1" is written "16×16".
std::string formatGrid(const Kernel& kernel);
std::string formatBlock(const Kernel& kernel);

} // namespace wg
