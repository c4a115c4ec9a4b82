#include "ui/hotspots/branch_arrows.h"

#include <algorithm>
#include <array>

namespace wg::ui {

std::vector<BranchArrow> layOutArrows(const FunctionCode& code)
{
    const std::vector<ControlFlow::Loop>& loops = code.flow.loops();
    std::vector<BranchArrow> arrows;
    for (std::uint32_t i = 0; i < code.instructions.size(); ++i) {
        const auto target = targetIndex(code.instructions[i], code.instructions.size());
        if (!target || *target == i || code.instructions[i].kind != InstructionKind::Branch)
            continue;
        const auto loop = std::ranges::lower_bound(loops, *target, {}, &ControlFlow::Loop::head);
        arrows.push_back({.from = static_cast<int>(i),
                          .to = static_cast<int>(*target),
                          .closesLoop = loop != loops.end() && loop->head == *target && loop->last == i});
    }
    std::ranges::stable_sort(arrows, {}, [](const BranchArrow& arrow) { return arrow.bottom() - arrow.top(); });

    std::array<std::map<int, int>, arrowLanes> taken; // In each lane, the bottom of each arrow by its top.
    const auto isFree = [&](const BranchArrow& arrow) {
        const std::map<int, int>& lane = taken.at(arrow.lane);
        const auto below = lane.upper_bound(arrow.bottom());
        return below == lane.begin() || std::prev(below)->second < arrow.top();
    };
    for (BranchArrow& arrow : arrows) {
        const int usable = arrow.closesLoop ? arrowLanes : arrowLanes - 1;
        while (arrow.lane < usable && !isFree(arrow))
            ++arrow.lane;
        if (arrow.lane < usable)
            taken.at(arrow.lane)[arrow.top()] = arrow.bottom();
        else
            arrow.lane = arrowLanes;
    }
    return arrows;
}

} // namespace wg::ui
