#pragma once

#include "core/model/steps/step_levels.h"

namespace wg {

enum class StepKind : std::uint8_t {
    Light,       ///< Only the trace was on.
    Sampled,     ///< PC sampling was on too.
    Detailed,    ///< Call stacks were taken.
    WarmUp,      ///< The first step, and the slow ones that follow it.
    Interrupted, ///< The profiler paused in it, or lost records.
    Partial,     ///< A last step of which only a part was recorded or marked.
};

/// "light", "sampled", "detailed", "warm-up", "interrupted" or "partial".
const char* stepKindName(StepKind kind);

/// The steps of a run at one level. They are those of the busiest process on its GPU.
struct Steps {
    /// Steady steps that follow each other without a break.
    struct Streak {
        std::size_t first = 0;
        std::size_t count = 0;
    };

    std::optional<StepLevel> level; ///< None if the run has no loop.
    StepBounds bounds;
    std::vector<StepKind> kinds;

    /// The last of the first three kinds that counts as steady. If the capture plan has left enough light steps, only
    /// those do, so that the cost of the other collectors is in no figure.
    StepKind costliestSteady = StepKind::Detailed;
    std::vector<Streak> streaks;
    std::size_t warmUpCount = 0;
    std::size_t steadyCount = 0; ///< At least one, if there are steps.
    std::size_t costlyCount = 0; ///< Those that would be steady but for the collectors that were on.

    /// From the first steady step to the last, or the longest streak if costly steps could lie between them. Without
    /// steps, from the first GPU work to the last.
    TimeRange steadyRange;

    // Of the steady steps' durations, as recorded.
    std::size_t typical = 0; ///< The step whose duration is the median.
    DurationNs lowNs = 0;    ///< A tenth are shorter,
    DurationNs highNs = 0;   ///< and a tenth longer.
    std::size_t slowest = 0;

    IntervalSet paused; ///< Of the process that makes the steps.

    std::size_t size() const { return bounds.size(); }
    bool empty() const { return bounds.empty(); }

    /// Whether figures of "the step" are taken from this one.
    bool isSteady(std::size_t step) const { return kinds[step] <= costliestSteady; }

    /// Whether it is one of `costlyCount`.
    bool isCostly(std::size_t step) const { return !isSteady(step) && kinds[step] <= StepKind::Detailed; }

    /// Without the profiler's pauses.
    DurationNs durationNs(std::size_t step) const { return bounds[step].length() - paused.lengthWithin(bounds[step]); }
    TimeRange rangeOf(Streak streak) const
    {
        return {bounds[streak.first].begin, bounds[streak.first + streak.count - 1].end};
    }

    /// The number of steps in `steadyRange`; 1 without steps.
    std::size_t countInSteadyRange() const
    {
        return empty() ? 1
                       : std::max<std::size_t>(
                             bounds.firstEndingAfter(steadyRange.end) - bounds.firstEndingAfter(steadyRange.begin), 1);
    }

    /// The index of the nth steady step.
    std::size_t steadyStep(std::size_t n) const;

    /// The time of the steady steps, or without steps `steadyRange`.
    IntervalSet steadyTime() const;
};

Steps findSteps(const Run& run, const StepChoice& choice);

} // namespace wg
