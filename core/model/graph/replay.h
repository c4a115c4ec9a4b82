#pragma once

#include "core/model/graph/graph.h"

namespace wg {

/// Plays a graph: everything starts as soon as what it waits for allows. It costs one pass over the edges.
class Replay {
public:
    explicit Replay(const Graph& graph);

    double lengthNs() const { return m_endNs - m_beginNs; }

    /// One link of the chain that decides the length.
    struct Link {
        enum class Kind : std::uint8_t {
            Work,
            HostCode,    ///< Before the call.
            Call,        ///< Inside it.
            Latency,     ///< Between the work and what it waited for.
            Unexplained, ///< Likewise, but too long to be latency.
        };
        Kind kind{};
        std::int32_t index = Graph::none; ///< Of the call, or else of the work.
        double timeNs = 0;
    };

    /// From the end to the start. The times add up to the length.
    std::vector<Link> criticalPath() const;

private:
    const Graph& m_graph;
    std::vector<double> m_timesNs;       ///< By vertex.
    std::vector<std::uint32_t> m_causes; ///< The vertex that each waited for longest.
    std::uint32_t m_last;
    double m_beginNs = 0;
    double m_endNs = 0;
};

/// Sets Graph::order. An edge that would close a cycle, which only a damaged trace has, is ignored by a replay.
void sortVertices(Graph& graph);

/// Leaves what the recorded dependencies and the typical delays explain: takes out contention, and unexplained delays.
void keepRecordedDependencies(Graph& graph);

} // namespace wg
