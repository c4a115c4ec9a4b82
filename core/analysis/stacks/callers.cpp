#include "core/analysis/stacks/callers.h"

#include "core/analysis/stacks/flame.h"

namespace wg {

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
            callers.push_back({node.parent != 0 ? flame.itemOf(node.parent).label : "(no frame of note)",
                               flame.pathOf(node.parent), node.totalNs, node.count, flame.share(i)});
    }
    std::ranges::sort(callers, [](const Caller& a, const Caller& b) {
        return std::tie(b.totalNs, a.path) < std::tie(a.totalNs, b.path);
    });
    return callers;
}

} // namespace wg
