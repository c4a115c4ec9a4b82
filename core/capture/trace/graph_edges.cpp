#include "core/capture/trace/graph_edges.h"

#include <algorithm>
#include <cupti.h>
#include <optional>
#include <set>

namespace wg {
namespace {

constexpr std::size_t mostPredecessors = 255;

struct Node {
    CUgraphNode handle = nullptr;
    bool isWork = false;
    std::vector<std::size_t> successors;
    std::size_t unvisitedPredecessors = 0;
    std::set<std::size_t> after; ///< The work that it waits for, through nodes that are no work.
};

/// Nothing for a node that hides work or takes time of its own.
std::optional<bool> isWork(const Driver& driver, CUgraphNode node)
{
    CUgraphNodeType type{};
    if (driver.graphNodeGetType(node, &type) != CUDA_SUCCESS)
        return std::nullopt;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return true;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return false;
    default:
        return std::nullopt;
    }
}

/// Empty if the graph cannot be read.
std::vector<Node> readGraph(const Driver& driver, CUgraph graph)
{
    std::size_t count = 0;
    if (driver.graphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count < 2)
        return {};
    std::vector<CUgraphNode> handles(count);
    if (driver.graphGetNodes(graph, handles.data(), &count) != CUDA_SUCCESS)
        return {};
    std::vector<Node> nodes;
    std::unordered_map<CUgraphNode, std::size_t> numbers;
    for (CUgraphNode handle : handles) {
        const std::optional<bool> works = isWork(driver, handle);
        if (!works)
            return {};
        numbers[handle] = nodes.size();
        nodes.push_back({handle, *works});
    }

    const auto getEdges = [&](CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data) {
        return (driver.graphGetEdgesWithData ? driver.graphGetEdgesWithData(graph, from, to, data, &count)
                                             : driver.graphGetEdges(graph, from, to, &count)) == CUDA_SUCCESS;
    };
    if (!getEdges(nullptr, nullptr, nullptr))
        return {};
    std::vector<CUgraphNode> from(count);
    std::vector<CUgraphNode> to(count);
    std::vector<CUgraphEdgeData> data(count);
    if (count > 0 && !getEdges(from.data(), to.data(), data.data()))
        return {};
    for (std::size_t i = 0; i < count; ++i) {
        nodes[numbers.at(from[i])].successors.push_back(numbers.at(to[i]));
        ++nodes[numbers.at(to[i])].unvisitedPredecessors;
    }
    return nodes;
}

/// Fills in `after`. Returns whether the graph has branches, and no node with too many edges to store.
bool resolveEdges(std::vector<Node>& nodes)
{
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (nodes[i].unvisitedPredecessors == 0)
            ready.push_back(i);
    }
    bool branches = false;
    while (!ready.empty()) {
        branches = branches || ready.size() > 1;
        const std::size_t number = ready.back();
        const Node& node = nodes[number];
        ready.pop_back();
        if (node.after.size() > mostPredecessors)
            return false;
        for (const std::size_t next : node.successors) {
            if (node.isWork)
                nodes[next].after.insert(number);
            else
                nodes[next].after.insert(node.after.begin(), node.after.end());
            if (--nodes[next].unvisitedPredecessors == 0)
                ready.push_back(next);
        }
    }
    return branches;
}

void describeNodes(CollectContext& context, CUgraph graph)
{
    std::vector<Node> nodes = readGraph(context.driver, graph);
    if (!resolveEdges(nodes))
        return;
    const std::uint32_t own = context.out.string(argument::graphNode);
    const std::uint32_t after = context.out.string(argument::afterNode);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (!nodes[i].isWork)
            continue;
        ArgumentsRecord arguments;
        arguments.add(own, 0, static_cast<std::int64_t>(i));
        for (const std::size_t earlier : nodes[i].after)
            arguments.add(after, 0, static_cast<std::int64_t>(earlier));
        context.graphArguments.set(context.nodeIdOf(nodes[i].handle), context.out.arguments(arguments));
    }
}

} // namespace

void watchGraphEdges(CollectContext& context)
{
    const Driver& driver = context.driver;
    if (!driver.graphGetNodes || !driver.graphGetEdges || !driver.graphNodeGetType)
        return;
    // Every variant of the function begins with the same two parameters.
    context.subscription.onDriverCall("cuGraphInstantiate", [&context](const CUpti_CallbackData& call) {
        if (call.callbackSite == CUPTI_API_ENTER && call.functionParams)
            describeNodes(context, static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams)->hGraph);
    });
    context.followNodeClones(context.graphArguments);
}

} // namespace wg
