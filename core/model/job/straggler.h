#pragma once

#include "core/model/job/waits.h"

#include <span>

// The rank that the others wait for. It holds them up by as much as they wait, and as it had more work of its own since
// they last met. So a rank that is late only because it waited for another is not blamed. ../README.md gives the
// method.

namespace wg {

/// In rising order of what is known.
enum class Balance : std::uint8_t {
    NoCollectives, ///< Fewer than two ranks communicate.
    TooFew,        ///< Too few collectives could be matched.
    Even,          ///< The ranks hardly wait for each other.
    Unclear,       ///< They wait, but not reliably for one rank, or unmatched collectives could hide a wait.
    Straggler,
};

/// What the matched collectives say of one rank.
struct RankWaits {
    std::size_t group = 0; ///< Ranks that meet share it, even if only through others. From 0.
    std::size_t matched = 0;
    std::size_t timesLast = 0; ///< How often it came clearly after all the others.
    DurationNs waitedNs = 0;   ///< For a later rank, with no compute to hide it.
    DurationNs causedNs = 0;   ///< All that needed it at a meeting did nothing but wait for it.
    IntervalSet holdUps;       ///< Those times, on its own clock.
};

/// Of the group that says the most.
struct StragglerVerdict {
    Balance balance = Balance::NoCollectives;
    std::size_t ranks = 0;
    std::size_t matched = 0;
    DurationNs spanNs = 0;       ///< From its first matched collective to its last, without pauses.
    DurationNs mostWaitedNs = 0; ///< By any of its ranks.
    /// The most that any of its ranks spent in unmatched collectives. Only set where that alone keeps it from Even.
    DurationNs unmatchedNs = 0;

    // Only for a straggler.
    std::size_t rank = 0;      ///< An index into the ranks.
    std::size_t stretches = 0; ///< The parts of the run in which some rank held the others up.
    std::size_t stretchesLed = 0;
    double chance = 1; ///< That any of ranks which are alike would lead so many.
    TimeRange worst;   ///< The longest wait for it, from the collective before, on its own clock.
};

struct Stragglers {
    std::vector<std::optional<RankWaits>> ranks; ///< Nothing for a rank with too few matches.
    std::size_t groups = 0;
    StragglerVerdict verdict;
};

constexpr std::size_t fewestMatchedCollectives = 10;

/// Meetings of the warm-up are left out if they take or wait twice as long as any later one.
Stragglers findStraggler(const Ranks& ranks, const Meetings& meetings, std::span<const std::vector<DurationNs>> waits,
                         TimeNs warmUpEndNs);

} // namespace wg
