#pragma once

#include "core/model/job/meetings.h"

// Waiting, told apart from transfer. A rank waits from the start of its kernel or call until the last other rank has
// arrived, of those that arrive before it leaves. That covers a late arrival at a collective, a late sender, and a
// late receiver of a message that is too large to be buffered.

namespace wg {

constexpr DurationNs notMatched = -1;

/// When each participant arrived, in the order of `meetings.of(meeting)`, on a clock that they share. With ends
/// aligned, that clock is 0 at the end.
std::vector<TimeNs> arrivalsAt(const Ranks& ranks, const Meetings& meetings, const Meeting& meeting);

/// By rank and exchange: from its start, or notMatched. Of those that share a kernel or a call, only the one with the
/// longest wait has it.
std::vector<std::vector<DurationNs>> measureWaits(const Ranks& ranks, const Meetings& meetings);

} // namespace wg
