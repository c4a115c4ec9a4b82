#pragma once

#include "core/compare/matching.h"
#include "core/compare/timings.h"

// Two versions of a program, each with one recording or more: is the new one faster, and where? The cost is three
// passes over each recording's GPU events, with the two sides in parallel. README.md gives the method.

namespace wg {

struct CompareOptions {
    double smallestEffect = 0.02;
    std::vector<NamePair> pairs;
    StepChoice steps;

    bool operator==(const CompareOptions&) const = default;
};

/// What the verdict for the run is about.
enum class Basis : std::uint8_t {
    Step,     ///< A step after the warm-up.
    WholeRun, ///< From the first GPU work to the last. It needs repeated recordings that do the same work.
    Launches, ///< The kernel time of the base's launches, at each side's time for a launch.
};

/// "step", "run" or "launch".
const char* basisName(Basis basis);

struct ComparedKernel {
    Match match;
    std::uint32_t matchIndex = 0;
    Change change;                ///< Of the median launch. A side that lacks the kernel has 0.
    BothSides<double> launches;   ///< In a step; for any other basis, in the run.
    std::optional<double> lostNs; ///< The time lost, or if negative gained. Nothing for a kernel outside the steps.
    bool changed = false;         ///< It is faster, slower, added or removed, or a step launches it more or less often.
    std::string shape;            ///< Grid and block, if other rows have the same short name.

    bool has(std::size_t side) const { return match.kernels[side].variants > 0; }
    /// As the new run has it, unless it was removed.
    const MatchedKernel& kernel() const { return match.kernels[has(1) ? 1 : 0]; }
    bool launchesDiffer() const;
};

struct Comparison {
    BothSides<Recordings> runs;
    CompareOptions options;
    Basis basis{};
    RunNoise noise{};
    Change change;
    BothSides<TimeSplit> split; ///< Of a step; for any other basis, of the run.
    BothSides<const Steps*>
        steps; ///< Of each side's first recording, if all have steps at one level. The runs own them.
    BothSides<std::vector<const Steps*>> stepsOfEach; ///< Likewise of every recording, or null.
    std::vector<ComparedKernel> kernels;       ///< Those that changed, then the rest; each by time gained or lost.
    BothSides<std::vector<std::uint32_t>> row; ///< In `kernels`, for each KernelId of a side's first recording.
    std::vector<NoticeRecord> notices;

    /// Details and timelines come from the first recording of a side.
    const Run& run(std::size_t side) const { return *runs[side].front(); }

    /// The part of it that was compared.
    TimeRange range(std::size_t side) const
    {
        return basis == Basis::Step ? steps[side]->steadyRange : TimeRange::all();
    }

    /// Null for a kernel that was never launched.
    const ComparedKernel* find(std::size_t side, KernelId kernel) const;

    std::size_t count(Verdict verdict) const;
    bool hasCommonKernels() const;
};

/// Neither side may be empty. Fails only on a pair that names no kernel, or a choice of steps that a run lacks.
Result<Comparison> compareRuns(BothSides<Recordings> runs, const CompareOptions& options = {});

/// Whether this is slower beyond doubt, and by more than the share `limit`.
bool isRegression(const Change& change, double limit);

} // namespace wg
