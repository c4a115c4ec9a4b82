#include "core/model/job/straggler.h"

#include "core/model/job/end_matching.h"
#include "core/store/type_sums.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t mostStretches = 20;
constexpr double greatestChance = 0.01;
constexpr DurationNs partsOfTime = 100; ///< A wait matters from 1% of the time on.

/// For each exchange, the rank's own time until it arrived: all but exposed communication and waits for its GPU.
std::vector<DurationNs> ownTimes(const RankDigest& rank)
{
    std::vector<TimeRange> ranges;
    ranges.reserve(rank.exchanges.size());
    for (const Exchange& exchange : rank.exchanges)
        ranges.push_back(exchange.range);
    const IntervalSet others = IntervalSet(std::move(ranges)).without(rank.hidden).united(rank.queued);
    std::vector<DurationNs> times;
    times.reserve(rank.exchanges.size());
    for (const Exchange& exchange : rank.exchanges)
        times.push_back(exchange.postedNs - others.lengthBefore(exchange.postedNs));
    return times;
}

DurationNs exposedNs(const RankDigest& rank, TimeRange range)
{
    return range.length() - rank.hidden.lengthWithin(range);
}

/// What one meeting says.
struct Outcome {
    const Meeting* meeting = nullptr;
    TimeRange time;         ///< Since the channel's last meeting, on the clock of its first rank.
    TimeRange since;        ///< The same on the clock of the rank that came last,
    TimeNs arrivalNs = 0;   ///< and when that arrived.
    DurationNs ownNs = 0;   ///< Its own time until then.
    std::uint32_t last = 0; ///< That rank.
    bool isClearlyLast = false;
    DurationNs delayNs = 0; ///< The least that it held any other up.
    DurationNs longestWaitNs = 0;
    bool isPaused = false; ///< A rank that the profiler held up is late through no fault of its own.
    bool isSlowed = false;
};

/// One piece of a rank's work can hold up several meetings, such as those with its two neighbours. It counts once.
IntervalSet holdUpsOf(std::vector<const Outcome*> outcomes)
{
    std::ranges::stable_sort(outcomes, {}, &Outcome::arrivalNs);
    std::vector<TimeRange> counted; // In the rank's own time.
    std::vector<TimeRange> holdUps;
    for (const Outcome* outcome : outcomes) {
        TimeRange own{outcome->ownNs - outcome->delayNs, outcome->ownNs};
        DurationNs beforeNs = 0;
        for (; !counted.empty() && counted.back().end > own.begin; counted.pop_back()) {
            beforeNs += counted.back().length();
            own = own.united(counted.back());
        }
        counted.push_back(own);
        holdUps.push_back({outcome->arrivalNs - (own.length() - beforeNs), outcome->arrivalNs});
    }
    return IntervalSet(std::move(holdUps));
}

class Judge {
public:
    Judge(const Ranks& ranks, const Meetings& meetings, std::span<const std::vector<DurationNs>> waits)
        : m_ranks(ranks), m_meetings(meetings), m_waits(waits), m_found(ranks.size()), m_waited(ranks.size())
    {
        for (const auto& rank : ranks)
            m_ownNs.push_back(ownTimes(*rank));
    }

    /// By group, in order of their first ranks.
    std::map<std::uint32_t, std::vector<Outcome>> outcomesByGroup()
    {
        std::vector<std::uint32_t> parents(m_ranks.size());
        std::iota(parents.begin(), parents.end(), 0);
        const auto rootOf = [&](std::uint32_t rank) {
            while (parents[rank] != rank)
                rank = parents[rank] = parents[parents[rank]];
            return rank;
        };
        std::vector<const Meeting*> previous(m_meetings.channels);
        std::vector<Outcome> outcomes;
        for (const Meeting& meeting : m_meetings.list) {
            const std::span its = m_meetings.of(meeting);
            for (const Participant& each : previous[meeting.channel] ? its.first(0) : its) {
                const auto [low, high] = std::minmax({rootOf(each.rank), rootOf(its.front().rank)});
                parents[high] = low;
            }
            outcomes.push_back(outcomeOf(meeting, std::exchange(previous[meeting.channel], &meeting)));
        }
        std::map<std::uint32_t, std::vector<Outcome>> groups;
        for (const Outcome& outcome : outcomes)
            groups[rootOf(outcome.last)].push_back(outcome);
        return groups;
    }

    /// `suspects` is the number of ranks, in all groups, that could have been named.
    StragglerVerdict judge(std::span<const Outcome> outcomes, std::size_t suspects);

    const std::vector<std::uint32_t>& members() const { return m_members; }
    RankWaits& waitsOf(std::size_t rank) { return m_found[rank]; }

private:
    const Exchange& exchangeOf(Participant each) const { return m_ranks[each.rank]->exchanges[each.exchange]; }

    TimeRange waitOf(Participant each) const
    {
        const TimeNs beginNs = exchangeOf(each).range.begin;
        return {beginNs, beginNs + m_waits[each.rank][each.exchange]};
    }

    Outcome outcomeOf(const Meeting& meeting, const Meeting* previous) const;
    void addUp(std::span<const Outcome> outcomes);
    DurationNs unmatchedNs(std::uint32_t rank) const;

    const Ranks& m_ranks;
    const Meetings& m_meetings;
    std::span<const std::vector<DurationNs>> m_waits;
    std::vector<std::vector<DurationNs>> m_ownNs;
    std::vector<RankWaits> m_found;
    std::vector<std::vector<TimeRange>> m_waited;
    std::vector<std::uint32_t> m_members; ///< Of the group that was judged last.
};

Outcome Judge::outcomeOf(const Meeting& meeting, const Meeting* previous) const
{
    const std::span now = m_meetings.of(meeting);
    const std::span before = previous ? m_meetings.of(*previous) : now;
    const std::vector<TimeNs> arrivals = arrivalsAt(m_ranks, m_meetings, meeting);
    const auto last = static_cast<std::size_t>(std::ranges::max_element(arrivals) - arrivals.begin());
    const auto sinceOf = [&](std::size_t i) {
        return TimeRange{previous ? exchangeOf(before[i]).range.end : exchangeOf(now[i]).range.begin,
                         exchangeOf(now[i]).range.end};
    };
    const auto ownNs = [&](std::size_t i) {
        return m_ownNs[now[i].rank][now[i].exchange] - m_ownNs[before[i].rank][before[i].exchange];
    };
    Outcome outcome{&meeting,
                    sinceOf(0),
                    sinceOf(last),
                    exchangeOf(now[last]).postedNs,
                    m_ownNs[now[last].rank][now[last].exchange],
                    now[last].rank,
                    true,
                    INT64_MAX};
    const DurationNs toleranceNs = endToleranceNs(0);
    for (std::size_t i = 0; i < now.size(); ++i) {
        const RankDigest& rank = *m_ranks[now[i].rank];
        const TimeRange since{previous ? sinceOf(i).begin : rank.time.span.begin, sinceOf(i).end};
        outcome.isPaused = outcome.isPaused || rank.pauses.lengthWithin(since) > 0;
        outcome.isSlowed = outcome.isSlowed || rank.slowed.lengthWithin(since) > 0;
        if (!previous)
            outcome.time.begin = std::min(outcome.time.begin, outcome.time.end - sinceOf(i).length());
        // A rank that left before the last one came did not need it, as in a gather whose root is a third rank.
        if (i == last || (!meeting.isAlignedByEnds && exchangeOf(now[i]).range.end < arrivals[last]))
            continue;
        const DurationNs waitNs = exposedNs(rank, waitOf(now[i]));
        outcome.isClearlyLast = outcome.isClearlyLast && m_waits[now[i].rank][now[i].exchange] > toleranceNs;
        outcome.longestWaitNs = std::max(outcome.longestWaitNs, waitNs);
        const DurationNs excessNs = previous ? ownNs(last) - ownNs(i) : waitNs;
        outcome.delayNs = std::min(outcome.delayNs, excessNs + toleranceNs < waitNs ? excessNs : waitNs);
    }
    const bool wasNeeded = outcome.delayNs != INT64_MAX;
    outcome.isClearlyLast = outcome.isClearlyLast && wasNeeded;
    outcome.delayNs = wasNeeded && outcome.delayNs > toleranceNs ? outcome.delayNs : 0;
    return outcome;
}

void Judge::addUp(std::span<const Outcome> outcomes)
{
    m_members.clear();
    std::map<std::uint32_t, std::vector<const Outcome*>> delays;
    for (const Outcome& outcome : outcomes) {
        for (const Participant& each : m_meetings.of(*outcome.meeting)) {
            if (m_found[each.rank].matched++ == 0)
                m_members.push_back(each.rank);
            m_waited[each.rank].push_back(waitOf(each));
        }
        m_found[outcome.last].timesLast += outcome.isClearlyLast ? 1 : 0;
        if (outcome.delayNs > 0)
            delays[outcome.last].push_back(&outcome);
    }
    for (const std::uint32_t rank : m_members) // Its threads or streams can wait at once.
        m_found[rank].waitedNs = IntervalSet(std::exchange(m_waited[rank], {})).without(m_ranks[rank]->hidden).length();
    for (auto& [rank, its] : delays) {
        m_found[rank].holdUps = holdUpsOf(std::move(its));
        m_found[rank].causedNs = m_found[rank].holdUps.length();
    }
}

/// The time that compute does not hide in a rank's unmatched exchanges, from its first matched one to its last. Any of
/// it may be waiting.
DurationNs Judge::unmatchedNs(std::uint32_t rank) const
{
    const RankDigest& its = *m_ranks[rank];
    DurationNs totalNs = its.time.peerlessNs;
    std::optional<DurationNs> sinceMatchNs;
    RunningUnion seen;
    for (std::size_t i = 0; i < its.exchanges.size(); ++i) {
        const TimeRange range = seen.add(its.exchanges[i].range);
        if (m_waits[rank][i] != notMatched)
            accumulate(totalNs, std::exchange(sinceMatchNs, 0).value_or(0));
        else if (sinceMatchNs)
            accumulate(*sinceMatchNs, exposedNs(its, range));
    }
    return totalNs;
}

/// For each rank, the number of stretches in which it caused the most delay, and enough to matter. Neighbouring
/// meetings are not independent, so they vote in stretches; and one long stall is one vote.
std::map<std::uint32_t, std::size_t> stretchesLed(std::span<const Outcome> outcomes)
{
    std::map<std::uint32_t, std::size_t> led;
    const std::size_t count = std::min(outcomes.size(), mostStretches);
    for (std::size_t s = 0; s < count; ++s) {
        std::map<std::uint32_t, DurationNs> delays;
        std::vector<TimeRange> times;
        for (std::size_t i = s * outcomes.size() / count; i < (s + 1) * outcomes.size() / count; ++i) {
            accumulate(delays[outcomes[i].last], outcomes[i].delayNs);
            times.push_back(outcomes[i].time);
        }
        const auto delayOf = [](const auto& entry) { return entry.second; };
        const auto most = std::ranges::max_element(delays, {}, delayOf);
        if (most->second > IntervalSet(std::move(times)).length() / partsOfTime &&
            std::ranges::count(delays, most->second, delayOf) == 1)
            ++led[most->first];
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

StragglerVerdict Judge::judge(std::span<const Outcome> outcomes, std::size_t suspects)
{
    addUp(outcomes);
    StragglerVerdict verdict{.balance = Balance::TooFew, .ranks = m_members.size(), .matched = outcomes.size()};
    if (outcomes.size() < fewestMatchedCollectives)
        return verdict;
    std::vector<TimeRange> times;
    for (const Outcome& outcome : outcomes)
        times.push_back(outcome.time);
    verdict.spanNs = IntervalSet(std::move(times)).length();
    const DurationNs notableNs = verdict.spanNs / partsOfTime;
    DurationNs mostUnmatchedNs = 0;
    for (const std::uint32_t rank : m_members) {
        verdict.mostWaitedNs = std::max(verdict.mostWaitedNs, m_found[rank].waitedNs);
        mostUnmatchedNs = std::max(mostUnmatchedNs, unmatchedNs(rank));
    }
    verdict.unmatchedNs = verdict.mostWaitedNs <= notableNs && mostUnmatchedNs > notableNs ? mostUnmatchedNs : 0;
    verdict.balance = std::max(verdict.mostWaitedNs, mostUnmatchedNs) > notableNs ? Balance::Unclear : Balance::Even;

    std::size_t stretches = 0;
    std::pair<std::size_t, std::uint32_t> most;
    for (const auto& [rank, count] : stretchesLed(outcomes)) {
        stretches += count;
        most = std::max(most, {count, rank});
    }
    const auto [led, leader] = most;
    const double chance =
        static_cast<double>(suspects) * chanceOfAtLeast(led, stretches, 1 / static_cast<double>(m_members.size()));
    if (2 * led <= stretches || chance > greatestChance || m_found[leader].causedNs <= notableNs)
        return verdict;
    verdict.balance = Balance::Straggler;
    verdict.unmatchedNs = 0;
    verdict.rank = leader;
    verdict.stretches = stretches;
    verdict.stretchesLed = led;
    verdict.chance = chance;
    verdict.worst = std::ranges::max(outcomes, {}, [rank = leader](const Outcome& each) {
                        return each.last == rank ? each.delayNs : 0;
                    }).since;
    return verdict;
}

/// Takes out what the profiler or the start of the program caused.
void keepUndisturbed(std::vector<Outcome>& outcomes, TimeNs warmUpEndNs)
{
    std::erase_if(outcomes, [](const Outcome& outcome) { return outcome.isPaused; });
    std::map<std::uint32_t, std::size_t> lightCounts; // By channel.
    DurationNs longestWaitNs = -1;
    DurationNs longestTimeNs = 0;
    for (const Outcome& outcome : outcomes) {
        lightCounts[outcome.meeting->channel] += outcome.isSlowed ? 0 : 1;
        if (outcome.time.begin >= warmUpEndNs) {
            longestWaitNs = std::max(longestWaitNs, outcome.longestWaitNs);
            longestTimeNs = std::max(longestTimeNs, outcome.time.length());
        }
    }
    std::erase_if(outcomes, [&](const Outcome& outcome) {
        const bool isStartUp = longestWaitNs >= 0 && (outcome.longestWaitNs / 2 > longestWaitNs + endToleranceNs(0) ||
                                                      outcome.time.length() / 2 > longestTimeNs);
        return isStartUp || (outcome.isSlowed && lightCounts[outcome.meeting->channel] >= 2 * fewestMatchedCollectives);
    });
    std::ranges::stable_sort(outcomes, {}, [](const Outcome& outcome) { return outcome.time.end; });
}

} // namespace

Stragglers findStraggler(const Ranks& ranks, const Meetings& meetings, std::span<const std::vector<DurationNs>> waits,
                         TimeNs warmUpEndNs)
{
    Stragglers found{.ranks = std::vector<std::optional<RankWaits>>(ranks.size())};
    const auto suspects = static_cast<std::size_t>(
        std::ranges::count_if(ranks, [](const auto& rank) { return !rank->exchanges.empty(); }));
    if (suspects < 2)
        return found;
    found.verdict.balance = Balance::TooFew;
    const auto weightOf = [&](const StragglerVerdict& verdict) {
        const bool named = verdict.balance == Balance::Straggler;
        return std::tuple(verdict.balance, named ? found.ranks[verdict.rank]->causedNs : verdict.mostWaitedNs,
                          verdict.matched);
    };
    Judge judge(ranks, meetings, waits);
    for (auto& [first, outcomes] : judge.outcomesByGroup()) {
        keepUndisturbed(outcomes, warmUpEndNs);
        const StragglerVerdict verdict = judge.judge(outcomes, suspects);
        if (verdict.balance != Balance::TooFew) {
            for (const std::uint32_t rank : judge.members())
                found.ranks[rank].emplace(std::move(judge.waitsOf(rank))).group = found.groups;
            ++found.groups;
        }
        if (weightOf(verdict) > weightOf(found.verdict))
            found.verdict = verdict;
    }
    return found;
}

} // namespace wg
