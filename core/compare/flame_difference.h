#pragma once

#include "core/analysis/stacks/flame.h"
#include "core/compare/comparison.h"

namespace wg {

/// The flames of both sides as one tree. A leaf is as wide as on the side where it is wider, so that what was removed
/// still shows.
struct FlameDifference {
    Flame flame;
    std::vector<BothSides<double>> timesNs; ///< For each node, in a step; for any other basis, in the run.

    double lostNs(std::uint32_t node) const { return timesNs[node].next - timesNs[node].base; }

    /// From -1, where a node is gone, to 1, where it is new.
    double shift(std::uint32_t node) const;
};

/// Whether both sides' first recordings have what the grouping needs.
bool canGroupBy(const Comparison& comparison, FlameGrouping grouping);

/// The options' range and kernel are not used. Nodes match by their labels, and kernels as the comparison has them.
FlameDifference flameDifference(const Comparison& comparison, FlameOptions options);

} // namespace wg
