#pragma once

#include "core/analysis/screen/density.h"
#include "ui/timeline/drawing/scene.h"

// What one frame of the timeline shows, without colours or fonts. Its size follows the pixels, never the events.
// Across, it counts device pixels from the left of the plot; down, logical pixels from the top of the widget.

namespace wg::ui {

struct Extent {
    int left = 0;
    int right = 0; ///< One past the last pixel.

    int width() const { return right - left; }
};

struct Bar {
    Extent extent;
    TypeId type;
};

struct RowDrawing {
    int top = 0;
    int height = 0;
    int columnWidth = 1;
    std::vector<DensityColumn> columns;
    std::vector<Bar> bars;
};

struct TrackDrawing {
    std::vector<Extremes> columns;
    float fullScale = 1;
    std::string peakLabel;
};

struct GapDrawing {
    Extent extent;
    std::string label;
};

struct LaneDrawing {
    const LaneEntry* entry = nullptr;
    int top = 0;
    std::vector<RowDrawing> rows;
    std::optional<TrackDrawing> track;
    std::vector<GapDrawing> gaps;
};

/// Time of a process of which the recording does not tell the whole story.
struct Band {
    enum class Kind : std::uint8_t { Pause, Loss };

    Kind kind{};
    Extent extent;
    ProcessId process;
};

struct DrawList {
    std::vector<LaneDrawing> lanes; ///< In the order of painting: pinned ones come last.
    std::vector<Band> bands;
    Ruler ruler;

    /// It points into the scene's layout.
    static DrawList of(const Scene& scene, const ScreenArea& area);
};

} // namespace wg::ui
