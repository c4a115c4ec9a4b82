#pragma once

#include "core/base/result.h"
#include "core/model/steps/launch_pattern.h"
#include "core/model/steps/step_marks.h"

#include <variant>

namespace wg {

/// One of the things that could be called a step of this run: an epoch, an iteration, a micro-batch, a layer.
struct StepLevel {
    std::variant<MarkSeries, Loop> by;

    /// "marks", "framework" for the optimiser's step, or "pattern".
    const char* source() const;
    std::uint64_t count() const;
    bool countIsEstimate() const;

    /// `the range "train_step"`, or "a pattern of 601 launches, with one of adam".
    std::string describe(const Run& run) const;
};

struct StepLevels {
    std::vector<StepLevel> all; ///< The fewest steps first.
    std::optional<std::size_t> automatic;
    std::optional<std::size_t> automaticPattern; ///< What it would be if the run had no marks.

    /// Built once for a snapshot.
    static const StepLevels& of(const Run& run);
};

/// What the user says that a step is. The default leaves it to StepLevels::automatic.
struct StepChoice {
    std::string range;                ///< A NamePattern for the ranges that mark steps.
    std::optional<std::size_t> level; ///< Of StepLevels::all.

    bool operator==(const StepChoice&) const = default;
};

/// Fails if the run has no such range or level.
Status check(const Run& run, const StepChoice& choice);

/// Nothing if the run has no loop, or the choice fails its check.
std::optional<StepLevel> chooseLevel(const Run& run, const StepChoice& choice);

} // namespace wg
