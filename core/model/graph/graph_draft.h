#pragma once

#include "core/model/graph/graph_builder.h"

// A graph while it is built, and the stages that build it, in their order.

namespace wg {

struct GraphDraft {
    /// The calls and the work of one process, as ranges of indexes.
    struct Part {
        ProcessId process;
        std::int32_t firstCall = 0;
        std::int32_t endCall = 0;
        std::vector<std::int32_t> work; ///< With its host functions.
        IntervalSet cuts;               ///< The times that are left out.

        /// Negative if `to` is the earlier.
        float between(TimeNs from, TimeNs to) const
        {
            return static_cast<float>(to - from - (cuts.lengthBefore(to) - cuts.lengthBefore(from)));
        }
    };

    const Run& run;
    TimeRange measured;
    Graph graph;
    std::vector<Part> parts;                     ///< The first is the busiest process's.
    std::vector<Event> callEvents;               ///< By call.
    std::vector<std::uint32_t> correlations;     ///< By work.
    std::vector<std::vector<Graph::Edge>> edges; ///< By work.

    std::vector<Graph::Edge>& edgesOf(std::int32_t work) { return edges[static_cast<std::size_t>(work)]; }
    const Event& eventOf(std::int32_t call) const { return callEvents[static_cast<std::size_t>(call)]; }
    TimeNs endOf(std::int32_t work) const { return graph.workAt(work).recorded.end; }

    std::int32_t add(Graph::Work work, std::uint32_t correlation = 0)
    {
        graph.work.push_back(work);
        correlations.push_back(correlation);
        edges.emplace_back();
        return static_cast<std::int32_t>(graph.work.size()) - 1;
    }

    /// A vertex that ends with the last of the given work: that work itself if it is one, and none for none.
    std::int32_t join(std::span<const std::int32_t> work, Graph::EdgeKind kind);
};

/// The GPU's clock is mapped onto the host's to about this.
constexpr DurationNs clockErrorNs = 2 * microsecond;

/// The lane of the CUDA calls of a call's thread. For an MPI call that is not its own, and may be none.
LaneId callLaneOf(const Run& run, TypeId call);

/// Reads the events, and links each work to its call.
void readWindow(GraphDraft& draft, Window window, const GraphOptions& options);

/// Adds the edges between work, and what each call waits for.
void linkStreams(GraphDraft& draft, const GraphDraft::Part& part);

/// Has each MPI call wait for the calls of other ranks that it meets.
void linkMpiCalls(GraphDraft& draft);

/// Orders the calls, and splits the host's time into its own and its waits.
void linkThreads(GraphDraft& draft, const GraphDraft::Part& part);

/// Gives each edge its typical delay, and explains longer ones where it can.
void measureDelays(GraphDraft& draft);

/// Takes the wait for other ranks out of each collective's duration, and makes it an edge.
void linkCollectives(GraphDraft& draft);

} // namespace wg
