#pragma once

#include "core/compare/comparison.h"

namespace wg {

/// The launches of a kernel on both sides, in the same bins.
struct PairedHistogram {
    std::vector<double> edgesNs;           ///< One more than the bins. Empty if there are no launches.
    bool logarithmic = false;              ///< The edges are evenly spaced on that scale.
    BothSides<std::vector<double>> shares; ///< Of the side's launches, so that runs of any length compare.
    BothSides<std::uint64_t> launches;
    std::uint64_t outside = 0; ///< Outliers beyond the edges.
};

/// From the compared part of each side's first recording. It reads their GPU events once.
PairedHistogram pairedHistogram(const Comparison& comparison, const ComparedKernel& kernel, std::size_t mostBins);

} // namespace wg
