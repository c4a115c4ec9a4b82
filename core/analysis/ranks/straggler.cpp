#include "core/analysis/ranks/straggler.h"

#include "core/analysis/ranks/collective_matching.h"
#include "core/store/type_sums.h"

#include <cmath>

namespace wg {
namespace {

constexpr std::size_t mostGroups = 64;
constexpr std::size_t mostStretches = 20;
constexpr double greatestChance = 0.01;
constexpr DurationNs partsOfTime = 100; ///< A wait matters from 1% of the time on.

struct Member {
    std::size_t rank;
    std::vector<std::uint32_t> matches; ///< By the collectives of the group's first member.
};
using Group = std::vector<Member>;

/// Takes the first of `waiting`, and all that share at least half of their collectives with it.
Group takeGroup(std::span<const RankWork> ranks, std::vector<std::size_t>& waiting)
{
    const std::vector<Collective>& ours = ranks[waiting.front()].collectives;
    Group group{{waiting.front(), std::vector<std::uint32_t>(ours.size())}};
    for (std::uint32_t i = 0; i < ours.size(); ++i)
        group[0].matches[i] = i;
    waiting.erase(waiting.begin());
    std::erase_if(waiting, [&](std::size_t rank) {
        const std::vector<Collective>& theirs = ranks[rank].collectives;
        std::vector<std::uint32_t> matches = matchCollectives(ours, theirs);
        const std::size_t count = matches.size() - static_cast<std::size_t>(std::ranges::count(matches, noMatch));
        if (2 * count < std::min(ours.size(), theirs.size()))
            return false;
        group.push_back({rank, std::move(matches)});
        return true;
    });
    return group;
}

/// One collective that all of a group took part in.
struct Meeting {
    DurationNs sinceLastNs = 0;
    std::size_t last = 0;   ///< The member that came last.
    DurationNs delayNs = 0; ///< The least that any other waited for it.
    TimeNs endNs = 0;       ///< On the last one's clock.
};

Meeting meet(std::span<const RankWork> ranks, const Group& group, std::span<const TimeRange> kernels,
             std::vector<RankWaits>& waits)
{
    const auto shortest = std::ranges::min_element(kernels, {}, &TimeRange::length);
    Meeting meeting{
        .last = static_cast<std::size_t>(shortest - kernels.begin()), .delayNs = INT64_MAX, .endNs = shortest->end};
    bool clearlyLast = true;
    for (std::size_t m = 0; m < group.size(); ++m) {
        ++waits[m].matched;
        if (m == meeting.last)
            continue;
        const TimeRange wait{kernels[m].begin, kernels[m].end - shortest->length()};
        const bool waited = wait.length() > endToleranceNs(shortest->length());
        const DurationNs exposedNs = waited ? wait.length() - ranks[group[m].rank].overlap.lengthWithin(wait) : 0;
        accumulate(waits[m].waitedNs, exposedNs);
        meeting.delayNs = std::min(meeting.delayNs, exposedNs);
        clearlyLast = clearlyLast && waited;
    }
    waits[meeting.last].timesLast += clearlyLast ? 1 : 0;
    accumulate(waits[meeting.last].causedNs, meeting.delayNs);
    return meeting;
}

bool sharedByAll(const Group& group, std::size_t collective)
{
    return std::ranges::none_of(group, [&](const Member& member) { return member.matches[collective] == noMatch; });
}

/// For each member, the time that compute does not hide in its collectives that the whole group does not share, from
/// the first shared one to the last. Any of it may be waiting.
std::vector<DurationNs> unmatchedTimes(std::span<const RankWork> ranks, const Group& group)
{
    std::vector<std::size_t> shared;
    for (std::size_t i = 0; i < group[0].matches.size(); ++i) {
        if (sharedByAll(group, i))
            shared.push_back(i);
    }
    std::vector<DurationNs> times(group.size());
    for (std::size_t m = 0; m < group.size(); ++m) {
        const RankWork& rank = ranks[group[m].rank];
        for (std::size_t s = 1; s < shared.size(); ++s) {
            for (std::size_t i = group[m].matches[shared[s - 1]] + 1; i < group[m].matches[shared[s]]; ++i) {
                const TimeRange kernel = rank.collectives[i].range;
                accumulate(times[m], kernel.length() - rank.overlap.lengthWithin(kernel));
            }
        }
    }
    return times;
}

std::vector<Meeting> meetingsOf(std::span<const RankWork> ranks, const Group& group, std::vector<RankWaits>& waits)
{
    std::vector<Meeting> meetings;
    std::vector<TimeRange> kernels(group.size());
    std::vector<TimeRange> previous;
    for (std::size_t i = 0; i < group[0].matches.size(); ++i) {
        if (!sharedByAll(group, i))
            continue;
        // A rank that the profiler held up is late through no fault of its own.
        bool paused = false;
        DurationNs sinceLastNs = 0;
        for (std::size_t m = 0; m < group.size(); ++m) {
            const RankWork& rank = ranks[group[m].rank];
            kernels[m] = rank.collectives[group[m].matches[i]].range;
            const TimeRange since{previous.empty() ? rank.time.span.begin : previous[m].end, kernels[m].end};
            paused = paused || rank.pauses.lengthWithin(since) > 0;
            sinceLastNs = std::max(sinceLastNs, (previous.empty() ? kernels[m] : since).length());
        }
        previous = kernels;
        if (!paused) {
            meetings.push_back(meet(ranks, group, kernels, waits));
            meetings.back().sinceLastNs = sinceLastNs;
        }
    }
    return meetings;
}

/// For each member, the number of stretches in which it caused the most delay, and enough to matter. Neighbouring
/// collectives are not independent, so they vote in stretches; and one long stall is one vote.
std::vector<std::size_t> stretchesLed(std::span<const Meeting> meetings, std::size_t members)
{
    std::vector<std::size_t> led(members);
    const std::size_t count = std::min(meetings.size(), mostStretches);
    for (std::size_t s = 0; s < count; ++s) {
        std::vector<DurationNs> delays(members);
        DurationNs timeNs = 0;
        for (std::size_t i = s * meetings.size() / count; i < (s + 1) * meetings.size() / count; ++i) {
            accumulate(delays[meetings[i].last], meetings[i].delayNs);
            accumulate(timeNs, meetings[i].sinceLastNs);
        }
        const auto most = std::ranges::max_element(delays);
        if (*most > timeNs / partsOfTime && std::ranges::count(delays, *most) == 1)
            ++led[static_cast<std::size_t>(most - delays.begin())];
    }
    return led;
}

/// The binomial distribution's upper tail.
double chanceOfAtLeast(std::size_t wins, std::size_t tries, double each)
{
    double chance = 0;
    double ways = 1;
    for (std::size_t k = tries; k >= std::max<std::size_t>(wins, 1); --k) {
        chance += ways * std::pow(each, k) * std::pow(1 - each, tries - k);
        ways *= static_cast<double>(k) / static_cast<double>(tries - k + 1);
    }
    return wins == 0 ? 1 : chance;
}

/// `suspects` is the number of ranks, in all groups, that could have been named.
StragglerVerdict judge(const Group& group, std::span<const Meeting> meetings, std::span<const RankWaits> waits,
                       std::size_t suspects)
{
    StragglerVerdict verdict{.balance = Balance::TooFew, .ranks = group.size(), .matched = meetings.size()};
    if (meetings.size() < fewestMatchedCollectives)
        return verdict;
    for (const Meeting& meeting : meetings)
        accumulate(verdict.spanNs, meeting.sinceLastNs);
    verdict.mostWaitedNs = std::ranges::max(waits, {}, &RankWaits::waitedNs).waitedNs;
    verdict.balance = verdict.mostWaitedNs > verdict.spanNs / partsOfTime ? Balance::Unclear : Balance::Even;

    const std::vector<std::size_t> led = stretchesLed(meetings, group.size());
    const auto leader = static_cast<std::size_t>(std::ranges::max_element(led) - led.begin());
    std::size_t stretches = 0;
    for (const std::size_t count : led)
        stretches += count;
    const double chance =
        static_cast<double>(suspects) * chanceOfAtLeast(led[leader], stretches, 1 / static_cast<double>(group.size()));
    if (2 * led[leader] <= stretches || chance > greatestChance ||
        waits[leader].causedNs <= verdict.spanNs / partsOfTime)
        return verdict;
    verdict.balance = Balance::Straggler;
    verdict.rank = group[leader].rank;
    verdict.stretches = stretches;
    verdict.stretchesLed = led[leader];
    verdict.chance = chance;
    const Meeting worst = std::ranges::max(
        meetings, {}, [&](const Meeting& meeting) { return meeting.last == leader ? meeting.delayNs : 0; });
    verdict.worst = {worst.endNs - worst.sinceLastNs, worst.endNs};
    return verdict;
}

} // namespace

Stragglers findStraggler(std::span<const RankWork> ranks, const std::function<bool()>& cancelled)
{
    Stragglers found{.ranks = std::vector<std::optional<RankWaits>>(ranks.size())};
    std::vector<std::size_t> waiting;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        if (!ranks[i].collectives.empty())
            waiting.push_back(i);
    }
    const std::size_t suspects = waiting.size();
    if (suspects < 2)
        return found;
    found.verdict.balance = Balance::TooFew;
    const auto weightOf = [&](const StragglerVerdict& verdict) {
        const bool named = verdict.balance == Balance::Straggler;
        return std::tuple(verdict.balance, named ? found.ranks[verdict.rank]->causedNs : verdict.mostWaitedNs,
                          verdict.matched);
    };
    for (std::size_t tried = 0; waiting.size() >= 2 && tried < mostGroups && !(cancelled && cancelled()); ++tried) {
        const Group group = takeGroup(ranks, waiting);
        if (group.size() < 2)
            continue;
        std::vector<RankWaits> waits(group.size(), {.group = found.groups});
        StragglerVerdict verdict = judge(group, meetingsOf(ranks, group, waits), waits, suspects);
        if (verdict.balance == Balance::Even) {
            const DurationNs unmatchedNs = std::ranges::max(unmatchedTimes(ranks, group));
            if (unmatchedNs > verdict.spanNs / partsOfTime) {
                verdict.balance = Balance::Unclear;
                verdict.unmatchedNs = unmatchedNs;
            }
        }
        if (verdict.balance != Balance::TooFew) {
            for (std::size_t m = 0; m < group.size(); ++m)
                found.ranks[group[m].rank] = waits[m];
            ++found.groups;
        }
        if (weightOf(verdict) > weightOf(found.verdict))
            found.verdict = verdict;
    }
    return found;
}

} // namespace wg
