#pragma once

#include "core/model/steps/launch_pattern.h"

namespace wg {

/// The launches in which loops are sought: all of a worker's, or a stretch from the middle of a large run.
struct LaunchSample {
    LaunchSample(const Run& of, const Worker& worker);

    const EventType& type(std::size_t position) const { return run[types[position]]; }

    /// The kernel time of the launches from `first` up to `last`. Copies count only if there is no kernel.
    double timeNs(std::size_t first, std::size_t last) const { return earlierNs[last] - earlierNs[first]; }

    const Run& run;
    std::vector<TypeId> types;
    std::vector<StringId> symbols;
    std::vector<double> earlierNs; ///< One more than there are launches.
    double scale = 1;              ///< How many times as much work the whole run has.
};

/// Where an anchor occurs in the sample, and how regularly.
struct Recurrence {
    Anchor anchor;
    std::vector<std::uint32_t> positions;
    std::size_t launches = 0; ///< The median distance.
    bool isEven = false;
    double timeNs = 0; ///< In the rounds of about that length; if it is not even, in all.

    /// How much of the program those rounds are: mostly by time, and in part by launches, since a library that tunes
    /// its kernels can take longer than a short program's loop.
    double share = 0;

    std::size_t count() const { return positions.size(); }
};

/// Whether a round of this many launches is about as long as the usual one.
inline bool areAlike(std::size_t usual, std::size_t launches)
{
    return 10 * (std::max(launches, usual) - std::min(launches, usual)) <= usual;
}

/// The anchors that could mark a loop, the rarest first.
std::vector<Recurrence> findRecurrences(const LaunchSample& sample);

} // namespace wg
