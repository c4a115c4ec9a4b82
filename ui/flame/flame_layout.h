#pragma once

#include "core/analysis/stacks/flame.h"

#include <QRectF>

// The draw list of a flame graph: the root on top, and each node's children side by side below it.

namespace wg::ui {

constexpr int flameRowHeight = 22;

struct FlameBox {
    enum class Role : std::uint8_t {
        Node,
        Ancestor, ///< Above the node that is zoomed to, and stretched to the full width.
        Rest,     ///< Stands for `node` and its later siblings, each too narrow to draw.
    };

    std::uint32_t node = 0;
    QRectF rect;
    Role role = Role::Node;
};

/// The boxes when the node `zoom` fills `width`, parents first. Its cost follows the pixels, not the nodes.
std::vector<FlameBox> layOutFlame(const Flame& flame, std::uint32_t zoom, double width);

} // namespace wg::ui
