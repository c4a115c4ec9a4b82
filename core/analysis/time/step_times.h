#pragma once

#include "core/analysis/time/phase.h"
#include "core/model/model.h"

// Where the time of single steps went, on the busiest process's GPU.

namespace wg {

/// The GPU's busy time in each of the first `count` steps. It reads their work once.
std::vector<DurationNs> busyBySteps(const Model& model, std::size_t count);

/// Where phases overlap, computing hides communication, and both hide copies.
struct StepSplit {
    std::size_t step = 0;
    std::array<double, phaseCount> timeNs{}; ///< They add up to its duration.

    double of(Phase phase) const { return timeNs.at(static_cast<std::size_t>(phase)); }
};

struct StepSplits {
    std::vector<StepSplit> steps; ///< Every step, or the slowest of each group of `stepsEach`.
    std::size_t stepsEach = 1;
    StepSplit typical;
    bool hasBackward = false;

    /// "Data", "Forward" and so on; "Kernels" for Forward if there is no backward pass.
    const char* name(Phase phase) const;
};

/// At most `most` steps, and fewer where that would read millions of launches. The run must have steps.
StepSplits splitSteps(const Model& model, std::size_t most);

/// Just one step, beside the typical one.
StepSplits splitStep(const Model& model, std::size_t step);

/// What took another time in one step than in the typical one.
struct StepDifference {
    std::string name;
    KernelId kernel; ///< None for a copy, and for idle time.
    DurationNs typicalNs = 0;
    DurationNs chosenNs = 0;

    DurationNs extraNs() const { return chosenNs - typicalNs; }
};

/// Kernels by name, copies and idle time; the largest difference first.
std::vector<StepDifference> compareWithTypical(const Model& model, std::size_t step);

} // namespace wg
