#pragma once

#include "core/analysis/screen/range_projection.h"
#include "ui/timeline/lane_arrangement.h"

namespace wg::ui {

/// A lane, or the heading of a group. Lengths are in logical pixels.
struct LaneEntry {
    static constexpr int padding = 2; ///< Above the first row and below the last.

    LaneKey key;
    LaneKey parent;
    std::string title;
    std::string detail;
    std::string help;
    std::vector<const Row*> rows; ///< For a group, those that stand for it when it is folded.
    DeviceId device;
    ProcessId process;
    bool foldable = false;
    bool folded = false;
    bool nested = false; ///< Row n is depth n, so the first row stands for all.
    int top = 0;
    int height = 0;
    int rowHeight = 0;
    std::size_t lastRow = SIZE_MAX; ///< Any rows after this one are drawn together with it.

    bool pinned() const { return parent.role == LaneRole::Pinned; }
    int rowTop(std::size_t row) const
    {
        return padding + (folded ? 0 : static_cast<int>(std::min(row, lastRow)) * rowHeight);
    }
};

/// The lanes from top to bottom: pinned ones, each GPU's work, each process's threads, each GPU's metrics. It points
/// into the run and the projections.
struct LaneLayout {
    std::vector<LaneEntry> entries;
    std::map<LaneKey, std::size_t> entryOf; ///< For a lane that is not shown, that of its folded group.
    int pinnedHeight = 0;
    int height = 0;

    static LaneLayout of(const Run& run, std::span<const ProjectedLane> projections,
                         const LaneArrangement& arrangement);

    const LaneEntry* at(int y) const;

    /// The lane, or the folded group that hides it.
    const LaneEntry* find(LaneKey key) const;
    std::vector<LaneKey> childrenOf(LaneKey parent) const;
};

} // namespace wg::ui
