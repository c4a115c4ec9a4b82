#pragma once

#include "core/model/job/rank_reader.h"

// A meeting is one collective or one message: the exchanges of different ranks that belong together.

namespace wg {

struct Participant {
    std::uint32_t rank = 0; ///< An index into the ranks, as the next is into its exchanges.
    std::uint32_t exchange = 0;
};

struct Meeting {
    std::size_t first = 0; ///< Of its participants. Of a message, that is the sender.
    std::uint32_t count = 0;
    std::uint32_t channel = 0; ///< The meetings of a channel have the same ranks, in the same order.

    /// Its ranks' clocks may differ, but they ended it together. So each arrived its own duration before that end.
    bool isAlignedByEnds = false;
};

struct Meetings {
    std::vector<Meeting> list;
    std::vector<Participant> participants;
    std::uint32_t channels = 0;

    std::span<const Participant> of(const Meeting& meeting) const
    {
        return std::span(participants).subspan(meeting.first, meeting.count);
    }

    void add(std::span<const Participant> its, std::uint32_t channel, bool isAlignedByEnds)
    {
        list.push_back({participants.size(), static_cast<std::uint32_t>(its.size()), channel, isAlignedByEnds});
        participants.insert(participants.end(), its.begin(), its.end());
    }
};

/// For each rank, a number that is equal for those that read one clock.
std::vector<std::uint32_t> clocksOf(const Run& run, const Ranks& ranks);

// Both take time in proportion to the number of exchanges.

/// Matches the finished exchanges that have sequence numbers. A collective needs all the recorded ranks of its
/// communicator.
void matchByNumber(const Run& run, const Ranks& ranks, Meetings& meetings);

/// Matches the kernels that have none: those of imported traces, of CUDA graphs, of other libraries and of older NCCLs.
void matchByTime(const Run& run, const Ranks& ranks, Meetings& meetings, const IsCancelled& cancelled);

} // namespace wg
