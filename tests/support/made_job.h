#pragma once

#include "core/store/run.h"

#include <functional>

namespace wg::test {

/// A made-up job of any size, with a recording for each rank. In each step a rank computes for 1 to 2 ms, and then
/// takes part in an all-reduce in each of its communicators. The transfer takes 100 µs.
struct MadeJob {
    int ranks = 4;
    int steps = 40;
    int ranksOnHost = 8;
    int groupSize = 0;         ///< Each so many ranks share a communicator; 0 for all.
    bool hasCrossings = false; ///< The nth ranks of all groups then share another.
    bool isNumbered = true;    ///< Otherwise it has kernels alone, as an imported trace does.
    int slowRank = -1;         ///< It computes `slowNs` longer.
    DurationNs slowNs = 500 * microsecond;
    std::function<DurationNs(int host)> clockOffsetNs = [](int) { return 0; };

    static constexpr std::uint64_t bytes = 1 << 20;
    static constexpr DurationNs transferNs = 100 * microsecond;

    /// Writes FOLDER/rank-N.wgp, and returns the paths.
    std::vector<std::string> write(const std::string& folder) const;
};

} // namespace wg::test
