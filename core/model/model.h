#pragma once

#include "core/base/lazy.h"
#include "core/model/steady_graph.h"

// The one model of a run. The overview, the report, advice and compare read steps, idle time and dependencies from
// here, and derive none of them themselves. Each part is built on first use, once for a snapshot, from any thread.

namespace wg {

/// The time of the steady steps together, or without steps of all GPU work. None has the profiler's pauses.
struct SteadyTimes {
    double recordedNs = 0;

    /// Replayed from the recorded dependencies, the durations and the typical delays alone. How near it comes to
    /// `recordedNs` tells how much of the run the model explains.
    double explainedNs = 0;

    double replayedNs = 0; ///< With the inferred and unexplained waits too.
    double bareNs = 0;     ///< And without the profiler's cost. Savings and what-if start from this.

    /// The part of that cost which call stacks and PC samples added; 0 if the steps are light.
    double detailCostNs = 0;
};

/// With more of the kernel time than this outside the loop, users are told that the step is not the whole story.
constexpr double notableShareOutsideLoop = 0.25;

class Model {
public:
    /// It lives as long as the snapshot. A choice that fails its check() gives a run without steps.
    static const Model& of(const Run& run, const StepChoice& choice = {});

    const Run& run() const { return m_run; }
    const StepChoice& choice() const { return m_choice; }
    const Coverage& coverage() const { return Coverage::of(m_run); }
    const Steps& steps() const;

    /// Without the profiler's cost.
    const SteadyGraph& graph() const { return replayed().graph; }
    const SteadyTimes& times() const { return replayed().times; }

    /// A part of the steady time, for one step. Without steps it is unchanged.
    double perStep(double steadyNs) const;

    /// The graph of any part of the run, as it was recorded. It is built anew, and the run must have GPU work.
    Graph graphOf(TimeRange range) const;

    /// Where the capture plan took call stacks of the loop: a few whole steps, or else what there is. Empty if it did
    /// not choose when to take them.
    IntervalSet detailedTime() const;

    /// Whether a gap on the busiest GPU that ends at `time` is no fault of the loop: it is start-up, warm-up or exit,
    /// or lies in a step that costly collectors slowed down.
    bool isOneOffGap(TimeNs time) const;

    /// The share of the busiest GPU's kernel time that lies before the first step or after the last.
    double shareOutsideLoop() const;

    /// What a replay of this run cannot know, a sentence for each.
    std::vector<std::string> limits() const;

private:
    struct Replayed {
        SteadyGraph graph;
        SteadyTimes times;
    };

    Model(const Run& run, StepChoice choice) : m_run(run), m_choice(std::move(choice)) {}

    const GraphOptions& graphOptions() const;
    const Replayed& replayed() const;

    const Run& m_run;
    StepChoice m_choice;
    Lazy<Steps> m_steps;
    Lazy<GraphOptions> m_graphOptions;
    Lazy<Replayed> m_replayed;
};

} // namespace wg
