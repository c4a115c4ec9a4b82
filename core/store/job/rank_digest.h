#pragma once

#include "core/base/interval_set.h"
#include "core/format/digest_records.h"
#include "core/store/event.h"

#include <map>

// All that the tables of a job know of one rank. core/model/job makes it from the rank's events, and a digest file
// holds it in place of them. So a job gives the same tables from digests as from recordings.

namespace wg {

/// A rank is a process on a GPU, or one without a GPU that uses MPI or OpenMP. Its time runs from its own first work to
/// its last, so it needs no shared clock. On a GPU that is the sum of compute, exposed communication, copies, idle and
/// paused.
struct RankTime {
    ProcessId process;
    DeviceId device;
    TimeRange span;
    DurationNs computeNs = 0;       ///< A kernel that does not communicate ran.
    DurationNs communicationNs = 0; ///< One that does ran, waiting included.
    DurationNs overlapNs = 0;       ///< Both at once.
    DurationNs copyNs = 0;          ///< Only copies or memsets ran.
    DurationNs idleNs = 0;
    DurationNs pausedNs = 0; ///< Nothing ran, in one of its own profiler pauses or while it lost records.
    DurationNs mpiNs = 0;    ///< A thread was in an MPI call, other than MPI_Init and MPI_Finalize.
    DurationNs peerlessNs =
        0; ///< It polled MPI, or was in a one-sided or neighbourhood call: a wait for anyone, or none.

    DurationNs exposedNs() const { return communicationNs - overlapNs; }
};

/// What repeats about an exchange. core/format/names/communication.h explains the numbers.
struct ExchangeType {
    StringId operation; ///< The call that began it. For a kernel of which no more is known, its name.
    StringId name;      ///< Of the kernel or the call in which the rank waited for it.
    std::int64_t communicator = 0;
    std::int32_t ranks = 0;
    std::int32_t rank = -1;
    std::int32_t peer = -1;
    ExchangeRole role{};
    bool isMpi = false;
    bool isFinished = true; ///< Otherwise it was begun, and no kernel or return of a call is known.

    auto operator<=>(const ExchangeType&) const = default;
};

/// One rank's part in a collective or a message.
struct Exchange {
    TimeRange range;     ///< Of its kernel, or of the MPI call that completed it. Several can share one.
    TimeNs postedNs = 0; ///< When the rank was ready: the start of that, or of the call that began a request.
    std::uint64_t bytes = 0;
    std::uint32_t sequence = 0;
    std::uint32_t type = 0;
};

/// The time of all that has one name on a rank. For a kernel, a range or host code, it is that in each second of the
/// loop.
using RankTotal = RankTotalRecord;

struct RankDigest {
    RankTime time;
    std::uint64_t kernels = 0; ///< How many communicate.
    std::vector<ExchangeType> types;
    std::vector<Exchange> exchanges; ///< In order of end, and then of start.
    IntervalSet hidden;              ///< Communication beside compute.
    IntervalSet pauses;
    IntervalSet slowed; ///< A costly collector was on.
    IntervalSet queued; ///< Its work was launched and did not start, as while another process has the GPU.

    // Only in a stored digest. For a rank with events, core/analysis/ranks finds these when they are asked for.
    std::vector<RankTotal> totals;
    std::vector<TimeRange> steps;
    std::uint32_t warmUpSteps = 0;
    std::string recording; ///< The path of the file that it was made from.
    bool isStored = false;

    const ExchangeType& typeOf(const Exchange& exchange) const { return types[exchange.type]; }
};

/// Fills in a digest's exchanges, and gives equal types one index.
class ExchangeList {
public:
    std::uint32_t typeIndex(const ExchangeType& type);
    void add(const Exchange& exchange) { m_exchanges.push_back(exchange); }
    void moveTo(RankDigest& rank);

private:
    std::map<ExchangeType, std::uint32_t> m_indexes;
    std::vector<Exchange> m_exchanges;
};

} // namespace wg
