#include "core/capture/context/graph_node_stacks.h"

#include <utility>

namespace wg {

void GraphNodeStacks::keep(std::uint64_t node, std::uint32_t stack)
{
    constexpr std::size_t generationSize = std::size_t{1} << 19;
    if (m_recent.size() >= generationSize)
        m_older = std::exchange(m_recent, {});
    m_recent[node] = stack;
}

void GraphNodeStacks::set(std::uint64_t node, std::uint32_t stack)
{
    if (node == 0 || stack == 0)
        return;
    const std::scoped_lock lock(m_mutex);
    keep(node, stack);
}

std::uint32_t GraphNodeStacks::find(std::uint64_t node, std::uint32_t otherwise)
{
    if (node == 0)
        return otherwise;
    const std::scoped_lock lock(m_mutex);
    if (const auto recent = m_recent.find(node); recent != m_recent.end())
        return recent->second;
    const auto older = m_older.find(node);
    if (older == m_older.end())
        return otherwise;
    const std::uint32_t stack = older->second;
    keep(node, stack);
    return stack;
}

} // namespace wg
