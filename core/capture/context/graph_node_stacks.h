#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace wg {

/// The stack at which each graph node was captured, by CUPTI's node id. Records come after a graph is destroyed, so
/// nodes are forgotten only by age: those not used while half a million others were.
class GraphNodeStacks {
public:
    void set(std::uint64_t node, std::uint32_t stack);

    /// `otherwise` for a node that is not known, or for node 0, which is work outside any graph.
    std::uint32_t find(std::uint64_t node, std::uint32_t otherwise);

private:
    void keep(std::uint64_t node, std::uint32_t stack);

    std::mutex m_mutex;
    std::unordered_map<std::uint64_t, std::uint32_t> m_recent;
    std::unordered_map<std::uint64_t, std::uint32_t> m_older;
};

} // namespace wg
