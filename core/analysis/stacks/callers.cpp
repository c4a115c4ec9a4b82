#include "core/analysis/stacks/callers.h"

#include "core/analysis/stacks/flame.h"

namespace wg {
namespace {

/// A backward node is told from others of its kind by the module that caused it.
std::string nameOf(const Flame& flame, std::uint32_t node)
{
    const std::uint32_t parent = flame.nodes[node].parent;
    const bool isCaused =
        flame.itemOf(node).role == FrameRole::Autograd && flame.itemOf(parent).role == FrameRole::Module;
    return node == 0  ? "(no frame of note)"
           : isCaused ? flame.itemOf(parent).label + ", " + flame.itemOf(node).label
                      : flame.itemOf(node).label;
}

} // namespace

std::vector<Caller> callersOf(const Run& run, KernelId kernel, TimeRange range)
{
    const bool byStacks = hasLaunchStacks(run);
    if (!kernel.valid() || (!byStacks && !hasRanges(run)))
        return {};
    const Flame flame = flameOf(run, {.range = range,
                                      .grouping = byStacks ? FlameGrouping::Stacks : FlameGrouping::Ranges,
                                      .detail = FlameDetail::OwnCode,
                                      .kernel = kernel});
    std::vector<Caller> callers;
    for (std::uint32_t i = 0; i < flame.nodes.size(); ++i) {
        const FlameNode& node = flame.nodes[i];
        if (flame.itemOf(i).kind == FlameKind::Kernel)
            callers.push_back(
                {nameOf(flame, node.parent), flame.pathOf(node.parent), node.totalNs, node.count, flame.share(i)});
    }
    std::ranges::sort(callers, [](const Caller& a, const Caller& b) {
        return std::tie(b.totalNs, a.path) < std::tie(a.totalNs, b.path);
    });
    return callers;
}

} // namespace wg
