#include "core/compare/flame_difference.h"

#include <cmath>

namespace wg {
namespace {

/// An edit moves lines, so "forward (net.py:40)" is "forward (net.py)".
std::string withoutLine(const FlameItem& item)
{
    const std::string& label = item.label;
    if (item.kind != FlameKind::Frame || label.size() < 2 || !label.ends_with(')'))
        return label;
    const std::size_t colon = label.find_last_not_of("0123456789", label.size() - 2);
    return colon != std::string::npos && label[colon] == ':' ? label.substr(0, colon) + ')' : label;
}

class Merger {
public:
    void add(const Flame& flame, std::size_t side, double scale, const std::map<std::string, std::string>& renamed)
    {
        std::vector<std::uint32_t> merged(flame.nodes.size());
        for (std::uint32_t i = 0; i < flame.nodes.size(); ++i) {
            if (i > 0) {
                FlameItem item = flame.itemOf(i);
                const auto name = item.kind == FlameKind::Kernel ? renamed.find(item.label) : renamed.end();
                item.label = name != renamed.end() ? name->second : withoutLine(item);
                merged[i] = child(merged[flame.nodes[i].parent], std::move(item));
            }
            m_result.timesNs[merged[i]][side] += static_cast<double>(flame.nodes[i].totalNs) * scale;
        }
    }

    FlameDifference finish()
    {
        std::vector<FlameNode>& nodes = m_result.flame.nodes;
        std::vector<BothSides<double>> ownNs = m_result.timesNs;
        for (std::size_t i = nodes.size(); i-- > 0;) {
            nodes[i].totalNs += std::llround(std::clamp(std::max(ownNs[i].base, ownNs[i].next), 0.0, 1e14));
            if (i == 0)
                break;
            nodes[nodes[i].parent].totalNs += nodes[i].totalNs;
            ownNs[nodes[i].parent].base -= m_result.timesNs[i].base;
            ownNs[nodes[i].parent].next -= m_result.timesNs[i].next;
        }
        arrangeFlame(m_result.flame);
        return std::move(m_result);
    }

private:
    std::uint32_t child(std::uint32_t parent, FlameItem item)
    {
        Flame& flame = m_result.flame;
        const auto [known, isNewItem] = m_items.try_emplace({item.kind, item.label}, flame.items.size());
        if (isNewItem)
            flame.items.push_back({item.kind, std::move(item.label), FrameId(), item.role});
        const auto [node, isNew] = m_nodes.try_emplace({parent, known->second}, flame.nodes.size());
        if (isNew) {
            flame.nodes[parent].children.push_back(node->second);
            flame.nodes.push_back({.item = known->second, .parent = parent, .depth = flame.nodes[parent].depth + 1});
            m_result.timesNs.emplace_back();
        }
        return node->second;
    }

    FlameDifference m_result{.timesNs = std::vector<BothSides<double>>(1)};
    std::map<std::pair<FlameKind, std::string>, std::uint32_t> m_items;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> m_nodes;
};

} // namespace

double FlameDifference::shift(std::uint32_t node) const
{
    const auto [baseNs, newNs] = timesNs[node];
    return baseNs + newNs > 0 ? (newNs - baseNs) / std::max(baseNs, newNs) : 0;
}

bool canGroupBy(const Comparison& comparison, FlameGrouping grouping)
{
    const auto has = grouping == FlameGrouping::Stacks ? hasLaunchStacks : hasRanges;
    return has(comparison.run(0)) && has(comparison.run(1));
}

FlameDifference flameDifference(const Comparison& comparison, FlameOptions options)
{
    Merger merger;
    options.kernel = KernelId();
    for (std::size_t side = 0; side < 2; ++side) {
        std::map<std::string, std::string> renamed;
        for (const ComparedKernel& kernel : comparison.kernels)
            renamed.try_emplace(kernel.match.kernels[side].shortName, kernel.kernel().shortName);
        options.range = comparison.range(side);
        const Steps* steps = comparison.basis == Basis::Step ? comparison.steps[side] : nullptr;
        const std::size_t count = steps ? steps->bounds.firstEndingAfter(options.range.end) -
                                              steps->bounds.firstEndingAfter(options.range.begin)
                                        : 1;
        merger.add(flameOf(comparison.run(side), options), side,
                   1 / static_cast<double>(std::max<std::size_t>(count, 1)), renamed);
    }
    return merger.finish();
}

} // namespace wg
