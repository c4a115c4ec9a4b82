#pragma once

#include "core/store/run.h"

// From a process's events to its exchanges. `lanes` are all of that process's.

namespace wg {

/// What a range's arguments say of it, as in core/format/names/communication.h.
ExchangeType exchangeTypeOf(const Run& run, const EventType& type);

/// Gives each of a rank's communication kernels the NCCL calls that launched it. A call in `unfinishedIn` for which no
/// kernel is known becomes an unfinished exchange.
void readKernelExchanges(const Run& run, std::span<const Lane* const> lanes, std::span<const Event> kernels,
                         TimeRange unfinishedIn, ExchangeList& exchanges);

struct MpiTime {
    IntervalSet inCalls; ///< But for starting and ending MPI.
    DurationNs peerlessNs = 0;
};

MpiTime readMpiExchanges(const Run& run, std::span<const Lane* const> lanes, TimeRange range, ExchangeList& exchanges);

} // namespace wg
