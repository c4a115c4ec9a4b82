#pragma once

#include "core/model/job/job_model.h"

// What communication and OpenMP cost, over all ranks. Each list has the most time first.

namespace wg {

/// An operation in a communicator. NCCL's sends and receives count too; MPI's are in mpiTotals().
struct CollectiveTotal {
    std::string operation;
    std::string kernelName;        ///< The one with the most time. Empty for MPI.
    std::int64_t communicator = 0; ///< 0 if it is not known.
    std::int32_t ranks = 0;        ///< Its size, or else how many of the recorded ranks take part.
    std::uint64_t count = 0;       ///< Each collective once, as in `bytes`.
    std::uint64_t bytes = 0;       ///< Of the messages. 0 if it is not known.
    DurationNs totalNs = 0;        ///< Summed over the ranks, as the next is.
    std::optional<DurationNs> waitNs;

    /// Of the matched ones, without the wait. In bytes a second, as in nccl-tests.
    std::optional<double> algorithmBandwidth;
    std::optional<double> busBandwidth;

    std::optional<DurationNs> transferNs() const { return waitNs ? std::optional(totalNs - *waitNs) : std::nullopt; }
};

std::vector<CollectiveTotal> collectiveTotals(const Run& run, const JobModel& job);

/// A call, over all ranks. Waits count where a rank blocked, such as in MPI_Waitall, and bytes where it asked for them.
struct MpiTotal {
    std::string name;
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
    std::uint64_t bytes = 0;
    std::optional<DurationNs> waitNs; ///< Nothing if none of these calls could be matched with another rank's.
    std::array<DurationNs, 3>
        waitsByRole{}; ///< For a late arrival, a late receiver and a late sender: by ExchangeRole.
};

std::vector<MpiTotal> mpiTotals(const Run& run, const JobModel& job);

/// By place in the code.
std::vector<RankTotal> openMpTotals(const Run& run, const JobModel& job);

} // namespace wg
