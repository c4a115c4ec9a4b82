#pragma once

#include "core/code/code_library.h"

namespace wg::ui {

constexpr int arrowLanes = 4;

struct BranchArrow {
    int from = 0;
    int to = 0;
    int lane = 0; ///< 0 is nearest the code. `arrowLanes` means that there was no room, and only its ends are drawn.
    bool closesLoop = false;

    int top() const { return std::min(from, to); }
    int bottom() const { return std::max(from, to); }
};

/// Shorter arrows lie inside longer ones, and two in one lane never overlap. Loops always get a lane if they can.
std::vector<BranchArrow> layOutArrows(const FunctionCode& code);

} // namespace wg::ui
