#include "core/model/job/end_matching.h"
#include "core/model/job/meetings.h"

// Without numbers it is not even known which ranks talk to each other, and to try every pair would take the square of
// their number. So ranks are sorted by the time from their first collective to their last, which is the same within a
// group whose captures began together. Only what that leaves apart is searched for, among neighbours, within a budget.

namespace wg {
namespace {

constexpr std::size_t mostMissesInOrder = 64;
constexpr std::size_t neighboursSearched = 8;
constexpr std::size_t mostFailedSearches = 200;

/// One rank's kernels in one communicator, or in any that is not known.
struct Series {
    std::uint32_t rank = 0;
    std::vector<Collective> kernels;
    std::vector<std::uint32_t> exchanges; ///< The first of each kernel's.

    DurationNs spanNs() const { return kernels.back().range.end - kernels.front().range.end; }
};

struct Member {
    const Series* series;
    std::vector<std::uint32_t> matches; ///< By the kernels of the group's first member.
};

struct Group {
    std::vector<Member> members;
    bool isInOrder = false; ///< Matched by order. In the end, only if they share a clock and their ends do not agree.

    explicit Group(const Series& first) : members{{&first, inOrder(first)}} {}
    const Series& first() const { return *members.front().series; }

    static std::vector<std::uint32_t> inOrder(const Series& series)
    {
        std::vector<std::uint32_t> matches(series.kernels.size());
        for (std::uint32_t i = 0; i < matches.size(); ++i)
            matches[i] = i;
        return matches;
    }

    /// It joins if it shares at least half of its collectives.
    bool tryEnds(const Series& series)
    {
        std::vector<std::uint32_t> matches = matchCollectives(first().kernels, series.kernels);
        const std::size_t count = matches.size() - static_cast<std::size_t>(std::ranges::count(matches, noMatch));
        if (2 * count < std::min(matches.size(), series.kernels.size()))
            return false;
        members.push_back({&series, std::move(matches)});
        return true;
    }

    /// Ranks that take turns on one GPU end a collective milliseconds apart. But the same kernels in the
    /// same order, each running beside its counterpart, can only be the same collectives.
    bool tryOrder(const Series& series)
    {
        const std::vector<Collective>& ours = first().kernels;
        if ((members.size() > 1 && !isInOrder) || ours.size() != series.kernels.size())
            return false;
        // A few may not overlap: the root of a broadcast can be done before the others begin.
        std::size_t apart = 0;
        for (std::size_t i = 0; i < ours.size(); ++i) {
            apart += ours[i].range.overlaps(series.kernels[i].range) ? 0 : 1;
            if (ours[i].name != series.kernels[i].name || 10 * apart > ours.size())
                return false;
        }
        members.push_back({&series, inOrder(series)});
        return isInOrder = true;
    }
};

std::map<std::int64_t, std::vector<Series>> seriesByCommunicator(const Ranks& ranks)
{
    std::map<std::int64_t, std::vector<Series>> all;
    for (std::uint32_t r = 0; r < ranks.size(); ++r) {
        const RankDigest& rank = *ranks[r];
        for (std::uint32_t e = 0; e < rank.exchanges.size(); ++e) {
            const Exchange& exchange = rank.exchanges[e];
            const ExchangeType& type = rank.typeOf(exchange);
            if (exchange.sequence != 0 || type.isMpi || !type.isFinished)
                continue;
            std::vector<Series>& list = all[type.communicator];
            Series& series = list.empty() || list.back().rank != r ? list.emplace_back(r) : list.back();
            if (series.kernels.empty() || series.kernels.back().range != exchange.range) {
                series.kernels.push_back({exchange.range, type.name});
                series.exchanges.push_back(e);
            }
        }
    }
    return all;
}

std::vector<Group> groupAlike(std::vector<Series>& all, std::span<const std::uint32_t> clocks,
                              const IsCancelled& cancelled)
{
    std::ranges::stable_sort(all, {}, &Series::spanNs);
    std::vector<Group> groups;
    std::vector<bool> isTaken(all.size());
    for (std::size_t i = 0; i < all.size() && !(cancelled && cancelled()); ++i) {
        if (isTaken[i])
            continue;
        Group& group = groups.emplace_back(all[i]);
        for (std::size_t j = i + 1, misses = 0; j < all.size() && misses < mostMissesInOrder; ++j) {
            // An order that fits on two clocks may do so by luck, so there the ends come first.
            const auto byEnds = [&] { return beginAlike(all[i].kernels, all[j].kernels) && group.tryEnds(all[j]); };
            const bool joins =
                !isTaken[j] && (clocks[all[i].rank] == clocks[all[j].rank] ? group.tryOrder(all[j]) || byEnds()
                                                                           : byEnds() || group.tryOrder(all[j]));
            isTaken[j] = isTaken[j] || joins;
            misses = joins ? 0 : misses + 1;
        }
    }
    for (Group& group : groups) {
        const auto sharesClock = [&](const Member& each) {
            return clocks[each.series->rank] == clocks[group.first().rank];
        };
        const auto endsAlike = [&](const Member& each) {
            return beginAlike(group.first().kernels, each.series->kernels) &&
                   matchCollectives(group.first().kernels, each.series->kernels) == each.matches;
        };
        group.isInOrder = group.isInOrder && std::ranges::all_of(group.members, sharesClock) &&
                          !std::ranges::all_of(group.members, endsAlike);
    }
    std::ranges::sort(groups, {}, [](const Group& group) { return group.first().rank; });
    return groups;
}

std::vector<Group> joinBySearch(std::vector<Group> groups, const IsCancelled& cancelled)
{
    std::vector<Group> joined;
    std::size_t failures = 0;
    for (Group& group : groups) {
        const std::size_t tries = failures < mostFailedSearches ? neighboursSearched
                                  : group.members.size() == 1   ? 1
                                                                : 0;
        auto other = joined.rbegin();
        const auto last =
            other + std::min(std::ssize(joined), static_cast<std::ptrdiff_t>(cancelled && cancelled() ? 0 : tries));
        for (; other != last && !other->tryEnds(group.first()); ++other)
            ++failures;
        if (other == last) {
            joined.push_back(std::move(group));
            continue;
        }
        other->isInOrder = false;
        for (const Member& member : std::span(group.members).subspan(1))
            other->tryEnds(*member.series);
    }
    return joined;
}

} // namespace

void matchByTime(const Run& run, const Ranks& ranks, Meetings& meetings, const IsCancelled& cancelled)
{
    const std::vector<std::uint32_t> clocks = clocksOf(run, ranks);
    std::vector<Participant> participants;
    for (auto& [communicator, all] : seriesByCommunicator(ranks)) {
        for (const Group& group : joinBySearch(groupAlike(all, clocks, cancelled), cancelled)) {
            if (group.members.size() < 2)
                continue;
            const std::uint32_t channel = meetings.channels++;
            for (std::size_t i = 0; i < group.first().kernels.size(); ++i) {
                participants.clear();
                for (const auto& [series, matches] : group.members) {
                    if (matches[i] != noMatch)
                        participants.push_back({series->rank, series->exchanges[matches[i]]});
                }
                if (participants.size() == group.members.size())
                    meetings.add(participants, channel, !group.isInOrder);
            }
        }
    }
}

} // namespace wg
