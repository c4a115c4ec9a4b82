#pragma once

#include "core/base/time.h"

#include <array>
#include <deque>
#include <map>
#include <string>
#include <vector>

// What CounterPlan knows of the program's kernels. Launches are numbered from 1, in the order of their calls.

namespace wg {

/// The numbers of something's latest launches, the newest first; 0 if there was none.
struct Recurrence {
    static constexpr std::size_t longestPeriod = 4;
    std::array<std::uint64_t, 2 * longestPeriod + 1> at{};

    void note(std::uint64_t launch);

    /// How many of these launches a step has: the fewest after which the distances between them repeat, or else 1.
    std::size_t period() const;
};

using LaunchShape = std::array<std::uint32_t, 7>; ///< Grid, block and dynamic shared memory.

struct KnownKernel;

/// A kernel with one shape, in one context.
struct KnownVariant {
    KnownKernel* kernel = nullptr;
    const void* context = nullptr;
    double threads = 0;
    std::uint64_t launches = 0;
    Recurrence recurrence;
    std::uint64_t firstAt = 0;

    DurationNs replayedNs = 0; ///< The time of its replayed launch.
    int rounds = 0;            ///< Of passes, in which it took part.
    bool wasReplayTried = false;
    bool hasValues = false;
    bool needsPasses = true;
};

struct KnownKernel {
    std::string symbol;
    std::uint32_t name = 0;
    const char* exclusion = nullptr;
    const char* reported = nullptr;
    Recurrence recurrence;
    std::map<std::pair<const void*, LaunchShape>, KnownVariant> variants;

    /// A launch has ended while the program was held, so it waits for no later launch, and not for the host.
    bool endsAlone = false;
    bool wasSampled = false;   ///< It has had a launch with PC sampling on, if the run has any.
    bool changesShape = false; ///< A variant has stopped coming during a round, as when a sequence grows.
    int failedChecks = 0;
    int replayedShapes = 0;
    int shapesInPasses = 0;

    enum class Instructions : std::uint8_t { NotChosen, Chosen, Tried } instructions{};
    const KnownVariant* countsAt = nullptr; ///< The variant whose instructions to count; null for any.
};

/// The latest launches, from which the steps of a loop are read.
class LaunchHistory {
public:
    static constexpr std::size_t capacity = std::size_t{1} << 19;

    /// A variant's part in a step.
    struct Use {
        KnownVariant* variant = nullptr;
        std::uint64_t launches = 0;
    };

    /// Returns the launch's number.
    std::uint64_t add(KnownVariant& variant);

    /// The variants that were launched from `begin` up to `end`, in the order in which each first came.
    std::vector<Use> between(std::uint64_t begin, std::uint64_t end) const;

private:
    std::deque<KnownVariant*> m_latest;
    std::uint64_t m_launches = 0;
};

} // namespace wg
