#pragma once

#include "core/model/graph/graph_builder.h"
#include "core/model/steps/steps.h"

namespace wg {

/// The graphs of a run's steady steps, or without steps of all its GPU work. A long run is modelled by evenly spread
/// windows, so the size has a limit. Every saving and every what-if is the difference between two replays of this.
struct SteadyGraph {
    std::vector<Graph> windows;
    bool isWhole = true; ///< It holds all of the steady work.

    double lengthNs() const;
    double recordedNs() const;

    /// The length after a change.
    double lengthNs(const Edit& edit) const;
    void apply(const Edit& edit);

    /// The weighted sum of `valueOf(graph, item)` over the busiest process, which stands for all of its steady work.
    double sumOfCalls(const auto& valueOf) const { return sum(&Graph::calls, valueOf); }
    double sumOfWork(const auto& valueOf) const { return sum(&Graph::work, valueOf); }

private:
    double sum(auto list, const auto& valueOf) const
    {
        double total = 0;
        for (const Graph& graph : windows) {
            for (const auto& item : graph.*list)
                total += item.isCounted ? graph.weight * static_cast<double>(valueOf(graph, item)) : 0;
        }
        return total;
    }
};

/// A job with more workers is modelled by this many of them.
constexpr std::size_t mostModelledWorkers = 16;

/// The busiest worker first.
std::vector<const Worker*> modelledWorkers(const Run& run);

/// Sorted: when each kernel name first ran, and when work first began after each of the profiler's pauses. The gap
/// before that holds loading, compiling or tuning, or the profiler's restart. A trace of one or two steps has none.
std::vector<TimeNs> findFreshStarts(const Run& run, const Steps& steps);

SteadyGraph buildSteadyGraph(const Run& run, const Steps& steps, const GraphOptions& options);

} // namespace wg
