#pragma once

#include "core/analysis/hotspots/listing.h"
#include "core/compare/matching.h"

namespace wg {

/// What a source line costs in one launch.
struct LineCost {
    std::string place; ///< "kernel.cu:42".
    std::string text;  ///< Empty if the source is not embedded.
    double share = 0;  ///< Of the kernel's samples, blamed on their cause.
    double launchNs = 0;
    std::vector<std::pair<std::string, double>> stalls; ///< Reasons, and their shares of the kernel's samples.
    InstructionCounts counts;
};

struct LinePair {
    BothSides<std::optional<LineCost>> line; ///< Nothing where a side has no such line, or was not sampled.

    double largerNs() const
    {
        return std::max(line.base ? line.base->launchNs : 0, line.next ? line.next->launchNs : 0);
    }

    /// All 0 on a side that lacks the line. Nothing unless the kernel has counts on both sides.
    std::optional<BothSides<InstructionCounts>> counts;

    /// "sectors 8.39 M → 1.05 M", for each count that differs by over 1%.
    std::string describeCountChanges() const;
};

struct SampledKernel {
    const Run* run = nullptr;
    ListingPtr listing; ///< Null if the side has neither samples nor counts of it.
    double launchNs = 0;
};

/// The lines with samples or counts on either side, most costly first. An edit renumbers lines, so they are matched by
/// their text, in order, and by their number only where there is no source.
std::vector<LinePair> pairLines(const BothSides<SampledKernel>& kernels);

} // namespace wg
