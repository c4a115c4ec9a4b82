#pragma once

#include "core/analysis/ranks/straggler.h"

namespace wg {

struct RankRow {
    std::string label; ///< "rank 3", or "pid 4242"; with the GPU if the process has several.
    std::string host;  ///< Empty if it is not known.
    std::string gpu;   ///< "GPU 1: NVIDIA H100". In a job from several hosts the number is the host's own.
    RankTime time;
    std::size_t collectives = 0;
    std::optional<RankWaits> waits;

    /// The share of the communication that compute hid.
    std::optional<double> overlapShare() const;
};

struct RankTable {
    std::vector<RankRow> rows; ///< By rank. Empty unless the run has at least two.
    StragglerVerdict verdict;
    std::string headline; ///< The verdict in a sentence.
    std::string evidence; ///< What it rests on, and how sure it is.

    /// Null unless one is named.
    const RankRow* straggler() const { return verdict.balance == Balance::Straggler ? &rows[verdict.rank] : nullptr; }
    /// What it costs, as a share of the time in which collectives were matched.
    double costShare() const;
};

/// The ranks of a job and its straggler. With several ranks it reads every GPU event in the range.
RankTable rankTable(const Run& run, TimeRange range = TimeRange::all(), const std::function<bool()>& cancelled = {});

/// "straggler", "even", "unclear", "too-few" or "no-collectives".
const char* balanceName(Balance balance);

} // namespace wg
