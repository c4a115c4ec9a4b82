#pragma once

#include "core/compare/comparison.h"

// Which moments of two runs stand above each other.

namespace wg {

enum class Alignment : std::uint8_t {
    Step,      ///< The start of the same step after the warm-up.
    FirstWork, ///< The first work on any GPU.
    Start,     ///< The start of the program.
    Kernel,    ///< A kernel's first launch in that step, or after it.
};

struct AlignedMoments {
    BothSides<TimeNs> timeNs;
    DurationNs viewNs = 0; ///< How much is worth showing from there on.
};

/// How many steps after the warm-up both sides have.
std::size_t commonSteps(const Comparison& comparison);

/// `step` counts from the end of the warm-up. Nothing if a side has no such moment.
std::optional<AlignedMoments> align(const Comparison& comparison, Alignment alignment, std::size_t step,
                                    const ComparedKernel* kernel);

} // namespace wg
