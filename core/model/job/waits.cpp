#include "core/model/job/waits.h"

#include "core/model/job/end_matching.h"

#include <utility>

namespace wg {
namespace {

void keepLongestOfEachRange(std::span<const Exchange> exchanges, std::span<DurationNs> waits)
{
    for (std::size_t first = 0, end = 0; first < exchanges.size(); first = end) {
        while (end < exchanges.size() && exchanges[end].range == exchanges[first].range)
            ++end;
        const std::span same = waits.subspan(first, end - first);
        const DurationNs* longest = &*std::ranges::max_element(same);
        // Kernels are matched by time through their first exchange alone.
        for (std::size_t i = 0; i < same.size() && *longest != notMatched; ++i) {
            if (&same[i] != longest && (same[i] != notMatched || exchanges[first + i].sequence == 0))
                same[i] = 0;
        }
    }
}

} // namespace

std::vector<TimeNs> arrivalsAt(const Ranks& ranks, const Meetings& meetings, const Meeting& meeting)
{
    std::vector<TimeNs> arrivals;
    arrivals.reserve(meeting.count);
    for (const Participant& each : meetings.of(meeting)) {
        const Exchange& exchange = ranks[each.rank]->exchanges[each.exchange];
        arrivals.push_back(exchange.postedNs - (meeting.isAlignedByEnds ? exchange.range.end : 0));
    }
    return arrivals;
}

std::vector<std::vector<DurationNs>> measureWaits(const Ranks& ranks, const Meetings& meetings)
{
    std::vector<std::vector<DurationNs>> waits;
    for (const auto& rank : ranks)
        waits.emplace_back(rank->exchanges.size(), notMatched);
    for (const Meeting& meeting : meetings.list) {
        std::vector<TimeNs> arrivals = arrivalsAt(ranks, meetings, meeting);
        const TimeNs lastNs = std::ranges::max(arrivals);
        bool isSorted = false;
        for (const Participant& each : meetings.of(meeting)) {
            TimeRange range = ranks[each.rank]->exchanges[each.exchange].range;
            range = meeting.isAlignedByEnds ? TimeRange{-range.length(), 0} : range;
            TimeNs untilNs = lastNs;
            if (lastNs > range.end) {
                if (!std::exchange(isSorted, true))
                    std::ranges::sort(arrivals);
                const auto after = std::ranges::upper_bound(arrivals, range.end);
                untilNs = after == arrivals.begin() ? range.begin : *std::prev(after);
            }
            // Ends are only nearly together, so a small difference in length says nothing.
            const DurationNs leastNs = meeting.isAlignedByEnds ? endToleranceNs(-lastNs) : 0;
            waits[each.rank][each.exchange] = untilNs - range.begin > leastNs ? untilNs - range.begin : 0;
        }
    }
    for (std::size_t r = 0; r < ranks.size(); ++r)
        keepLongestOfEachRange(ranks[r]->exchanges, waits[r]);
    return waits;
}

} // namespace wg
