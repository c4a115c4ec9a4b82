#include "core/model/job/end_matching.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t stretchLength = 64;
constexpr std::size_t fewestMatches = 4;
constexpr double greatestMeanDistance = 0.25; ///< Chance matches lie anywhere in what is allowed, so theirs is a half.
constexpr double worstMisfitEach = 0.5 + 0.5 * greatestMeanDistance;
constexpr double misfitInHand = 3;
constexpr std::size_t searchReach = 2048; ///< Collectives, either way from where the match is expected.
/// A search is dear, and ranks of different groups, whose rhythms are alike, would need one at every turn. So beyond
/// the first few, searches are earned by matches.
constexpr std::size_t firstSearches = 12;
constexpr std::size_t matchesPerSearch = 2048;

constexpr DurationNs timePerDriftNs = 5000; ///< Clocks drift by up to 200 parts in a million.

/// Where a walk along both ranks stands.
struct Lock {
    DurationNs offsetNs = 0; ///< Their clock less ours.
    TimeNs sinceNs = 0;      ///< When that was last seen to hold, on our clock.
    std::size_t next = 0;    ///< The first of theirs that is not yet passed.
};

struct Walk {
    Lock lock;
    double misfit = 0; ///< 1 for a miss, and less for a match by its distance.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
};

class Matcher {
public:
    Matcher(std::span<const Collective> ours, std::span<const Collective> theirs) : m_ours(ours), m_theirs(theirs) {}

    /// Follows ours from `begin` to `end`. Nothing if too few match, or too loosely, or the misfit reaches `worst`.
    std::optional<Walk> walk(std::size_t begin, std::size_t end, Lock lock, double worst) const
    {
        Walk walked{lock};
        double distances = 0;
        for (std::size_t i = begin; i < end && walked.misfit < worst; ++i) {
            const std::optional<double> distance = step(i, walked);
            walked.misfit += distance.value_or(1);
            distances += distance.value_or(0);
            // Most of a search's walks are wrong, and must end early.
            if (walked.misfit > misfitInHand + worstMisfitEach * static_cast<double>(i - begin))
                return std::nullopt;
        }
        if (walked.misfit >= worst || walked.pairs.size() < fewestMatches || 2 * walked.pairs.size() < end - begin ||
            distances > greatestMeanDistance * static_cast<double>(walked.pairs.size()))
            return std::nullopt;
        return walked;
    }

    /// The best walk that pairs ours at `begin` with one of theirs from `first` on. A job repeats itself, so many can
    /// fit: the jitter of its steps tells them apart, and if there is none they are all alike.
    std::optional<Walk> search(std::size_t begin, std::size_t end, std::size_t first, std::size_t expected) const
    {
        const Collective& anchor = m_ours[begin];
        std::optional<Walk> best;
        const auto consider = [&](std::size_t j) {
            if (j < first || j >= m_theirs.size() || m_theirs[j].name != anchor.name)
                return;
            const Lock lock{m_theirs[j].range.end - anchor.range.end, anchor.range.end, j};
            if (auto walked = walk(begin, end, lock, best ? best->misfit : static_cast<double>(end - begin)))
                best = std::move(walked);
        };
        consider(expected);
        for (std::size_t away = 1; away <= searchReach; ++away) {
            consider(expected + away);
            if (away <= expected)
                consider(expected - away);
        }
        return best;
    }

private:
    /// Pairs ours at `i` with the nearest of theirs, and returns their distance as a share of what is allowed.
    std::optional<double> step(std::size_t i, Walk& walked) const
    {
        constexpr std::size_t neighbours = 2; // On several streams, collectives can end in a different order.
        Lock& lock = walked.lock;
        const Collective& our = m_ours[i];
        const TimeNs expectedNs = our.range.end + lock.offsetNs;
        const auto rest = m_theirs.subspan(lock.next);
        const auto isEarlier = [&](const Collective& their) { return their.range.end < expectedNs; };
        const auto near = rest.first(rest.size() > 16 && !isEarlier(rest[16]) ? 16 : rest.size());
        const std::size_t at =
            lock.next + static_cast<std::size_t>(std::ranges::partition_point(near, isEarlier) - near.begin());
        std::optional<double> nearest;
        std::size_t chosen = 0;
        for (std::size_t j = at - std::min(at - lock.next, neighbours); j < std::min(at + neighbours, m_theirs.size());
             ++j) {
            const Collective& their = m_theirs[j];
            const DurationNs allowedNs = endToleranceNs(std::min(our.range.length(), their.range.length())) +
                                         (our.range.end - lock.sinceNs) / timePerDriftNs;
            const double distance =
                static_cast<double>(std::abs(their.range.end - expectedNs)) / static_cast<double>(allowedNs);
            if (their.name == our.name && distance < nearest.value_or(1)) {
                nearest = distance;
                chosen = j;
            }
        }
        if (nearest) {
            lock = {lock.offsetNs + (m_theirs[chosen].range.end - expectedNs) / 2, our.range.end, chosen + 1};
            walked.pairs.emplace_back(i, chosen);
        }
        return nearest;
    }

    std::span<const Collective> m_ours;
    std::span<const Collective> m_theirs;
};

} // namespace

std::vector<std::uint32_t> matchCollectives(std::span<const Collective> ours, std::span<const Collective> theirs)
{
    const Matcher matcher(ours, theirs);
    std::vector<std::uint32_t> matches(ours.size(), noMatch);
    std::optional<Lock> lock;
    std::size_t lastEnd = 0;
    std::size_t stride = 1;
    std::size_t searches = 0;
    std::size_t matched = 0;
    for (std::size_t begin = 0; begin < ours.size();) {
        const std::size_t end = ours.size() - begin < stretchLength * 3 / 2 ? ours.size() : begin + stretchLength;
        std::optional<Walk> walked =
            lock ? matcher.walk(begin, end, *lock, static_cast<double>(end - begin)) : std::nullopt;
        if (!walked && searches < firstSearches + matched / matchesPerSearch) {
            ++searches;
            const std::size_t first = lock ? lock->next : 0;
            walked = matcher.search(begin, end, first, std::min(first + (begin - lastEnd), theirs.size()));
        }
        if (!walked) { // The other rank's capture may begin later, or have a hole.
            begin += std::exchange(stride, 2 * stride);
            continue;
        }
        for (const auto& [our, their] : walked->pairs)
            matches[our] = their;
        matched += walked->pairs.size();
        lock = walked->lock;
        begin = lastEnd = end;
        stride = 1;
    }
    return matches;
}

bool beginAlike(std::span<const Collective> ours, std::span<const Collective> theirs)
{
    if (ours.empty() || theirs.empty())
        return false;
    const std::size_t end = std::min(ours.size(), stretchLength);
    const Lock lock{theirs[0].range.end - ours[0].range.end, ours[0].range.end};
    return Matcher(ours, theirs).walk(0, end, lock, static_cast<double>(end)).has_value();
}

} // namespace wg
