#include "ui/flame/flame_layout.h"

namespace wg::ui {

std::vector<FlameBox> layOutFlame(const Flame& flame, std::uint32_t zoom, double width)
{
    constexpr double narrowest = 2;
    const auto boxOf = [&](std::uint32_t node, double left, double boxWidth, FlameBox::Role role) {
        return FlameBox{node, {left, 1.0 * flame.nodes[node].depth * flameRowHeight, boxWidth, flameRowHeight}, role};
    };

    std::vector<FlameBox> boxes;
    for (std::uint32_t node = zoom; node != 0;) {
        node = flame.nodes[node].parent;
        boxes.push_back(boxOf(node, 0, width, FlameBox::Role::Ancestor));
    }
    std::ranges::reverse(boxes);
    boxes.push_back(boxOf(zoom, 0, width, FlameBox::Role::Node));

    for (std::size_t i = boxes.size() - 1; i < boxes.size(); ++i) {
        const FlameBox parent = boxes[i];
        if (parent.role != FlameBox::Role::Node)
            continue;
        double left = parent.rect.left();
        for (const std::uint32_t child : flame.nodes[parent.node].children) {
            const double childWidth = width * flame.share(child, zoom);
            if (childWidth < narrowest) {
                const double restWidth = width * flame.shareWithLaterSiblings(child, zoom);
                boxes.push_back(boxOf(child, left, restWidth, FlameBox::Role::Rest));
                break;
            }
            boxes.push_back(boxOf(child, left, childWidth, FlameBox::Role::Node));
            left += childWidth;
        }
    }
    return boxes;
}

} // namespace wg::ui
