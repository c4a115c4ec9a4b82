#pragma once

#include "core/model/job/straggler.h"

namespace wg {

/// The ranks of a run, and who waits for whom between them. It is the same from digests as from recordings.
struct JobModel {
    Ranks ranks;                                  ///< Empty for a run of one rank that uses no NCCL, MPI or OpenMP.
    Meetings meetings;                            ///< In order of their first participants' ends.
    std::vector<std::vector<DurationNs>> waitsNs; ///< See measureWaits().
    Stragglers stragglers;
    std::vector<TimeRange> steps; ///< Of the busiest rank, or of the first digest. Empty if there are too many to keep.
    std::size_t warmUpSteps = 0;

    /// Built once for a snapshot.
    static const JobModel& of(const Run& run);

    /// Of a part of the run. Once `cancelled` says so it returns soon, with a result that means nothing.
    static JobModel within(const Run& run, TimeRange range, const IsCancelled& cancelled = {});

    /// Only the ranks and the steps, also of a run with a single rank.
    static JobModel ranksOf(const Run& run, TimeRange range = TimeRange::all(), const IsCancelled& cancelled = {});

    const Exchange& exchangeOf(Participant each) const { return ranks[each.rank]->exchanges[each.exchange]; }
    const ExchangeType& typeOf(Participant each) const { return ranks[each.rank]->typeOf(exchangeOf(each)); }

    /// Null unless one is named.
    const RankDigest* straggler() const
    {
        return stragglers.verdict.balance == Balance::Straggler ? ranks[stragglers.verdict.rank].get() : nullptr;
    }

    TimeNs warmUpEndNs() const { return warmUpSteps > 0 ? steps[warmUpSteps - 1].end : TimeRange::all().begin; }

    /// Those whose first participant ends in the range.
    std::span<const Meeting> meetingsEndingIn(TimeRange range) const;
};

} // namespace wg
