#pragma once

#include "core/model/coverage.h"
#include "core/model/steps/step_bounds.h"

// Finds a program's loops from the order of its launches alone. Launches are told apart by name, so that changing
// shapes do not hide a loop. Whatever recurs at steady distances marks a loop, and all that recurs equally often marks
// the same one. The search reads at most half a million launches; placing the steps then reads them all once.

namespace wg {

/// Something that happens once in each round of a loop.
struct Anchor {
    enum class By : std::uint8_t {
        Name,
        Shape, ///< One variant of a kernel that has several.
        Pair,  ///< One name directly after another, as where the forward pass's layers end.
    };
    By by{};
    std::uint32_t symbol = 0;   ///< A name's StringId, or for a shape the KernelId.
    std::uint32_t previous = 0; ///< For a pair.

    auto operator<=>(const Anchor&) const = default;
};

struct Loop {
    Anchor anchor;
    std::uint64_t count = 0;
    bool countIsEstimate = false; ///< It is scaled up from the part of a large run that was searched.
    std::size_t launches = 0;     ///< In a typical round.
    bool isEven = false;          ///< Most rounds hold about that many.

    /// How many launches of a round follow the anchor. A round of an uneven loop begins with it instead.
    std::size_t launchesAfter = 0;

    std::vector<TypeId> members; ///< What is launched once a round; the most time first.
    std::vector<bool> contains;  ///< By StringId: whether this name is launched between its first anchor and its last.
};

struct Loops {
    std::vector<Loop> all; ///< The fewest rounds first.

    /// The one whose rounds are most likely what the program's author calls steps. None if no loop has much of the
    /// work, or if each of its rounds runs other kernels.
    std::optional<std::size_t> step;
};

Loops findLoops(const Run& run, const Worker& worker);
StepBounds placeSteps(const Run& run, const Worker& worker, const Loop& loop);

/// What tells a launch of this type from others: a kernel's full name, or the name of a copy or a call.
StringId symbolOf(const Run& run, const EventType& type);

} // namespace wg
