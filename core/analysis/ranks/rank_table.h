#pragma once

#include "core/analysis/ranks/lateness.h"

namespace wg {

struct RankRow {
    std::string label;
    std::string host; ///< Empty if it is not known.
    std::string
        gpu; ///< "GPU 1: NVIDIA H100". In a job from several hosts the number is the host's own. Empty without one.
    std::string recording; ///< Of a digest: the file that it was made from.
    RankTime time;
    std::size_t collectives = 0;
    std::optional<RankWaits> waits;

    /// The share of the communication that compute hid.
    std::optional<double> overlapShare() const;
};

struct RankTable {
    std::vector<RankRow> rows; ///< By rank. Empty unless the run has at least two.
    StragglerVerdict verdict;
    Lateness lateness;    ///< Of a straggler.
    std::string headline; ///< The verdict in a sentence.
    std::string evidence; ///< What it rests on, and how sure it is.

    /// Null unless one is named.
    const RankRow* straggler() const { return verdict.balance == Balance::Straggler ? &rows[verdict.rank] : nullptr; }
    /// What it costs, as a share of the time in which collectives were matched.
    double costShare() const;
};

/// The ranks of a job and its straggler. The rows are in the order of the job's ranks.
RankTable rankTable(const Run& run, const JobModel& job);

inline RankTable rankTable(const Run& run)
{
    return rankTable(run, JobModel::of(run));
}

/// For each of the job's ranks: "rank 3", or "pid 4242"; with the GPU if the process has several.
std::vector<std::string> rankLabels(const Run& run, const JobModel& job);

/// The rows that stand out, for a list of at most `count`: the straggler, and those that hold others up or wait the
/// most and the least. In order of rank.
std::vector<RankRow> outliers(const RankTable& table, std::size_t count);

/// "straggler", "even", "unclear", "too-few" or "no-collectives".
const char* balanceName(Balance balance);

} // namespace wg
