#pragma once

#include "core/model/coverage.h"
#include "core/model/steps/step_bounds.h"

// The ranges with which a program, its framework or its server marks its steps.

namespace wg {

struct MarkSeries {
    /// From the most trusted to the least.
    enum class Kind : std::uint8_t { Chosen, ProfilerStep, Server, NamedStep, Optimiser, Repeating };

    Kind kind{};
    std::string label; ///< The ranges' name, with "#" for each number in which they differ.
    ProcessId process;
    std::vector<TypeId> types;
    std::uint64_t count = 0;
    DurationNs totalNs = 0;
};

/// The series that may mark steps, the most trusted first. They are those of the busiest process.
std::vector<MarkSeries> findMarks(const Run& run);

/// The ranges whose name matches a NamePattern; nothing if none does.
std::optional<MarkSeries> marksMatching(const Run& run, const std::string& pattern);

struct MarkedSteps {
    StepBounds bounds;
    double shareInside = 0;  ///< Of all launches, those made inside the ranges.
    double shareInSteps = 0; ///< With those between them.
};

/// A step lasts from one range's start to the next one's; an optimiser's range ends one. A range that begins inside
/// another of the series is no step. It reads each of the process's launches once.
MarkedSteps placeSteps(const Run& run, const MarkSeries& series);

} // namespace wg
