#pragma once

#include "core/analysis/screen/event_search.h"
#include "ui/timeline/drawing/draw_list.h"
#include "ui/timeline/drawing/raster.h"

namespace wg::ui {

/// Turns draw lists of one run into images.
class ScenePainter {
public:
    static constexpr int pinWidth = 24; ///< The right end of a lane's header is its pin.

    /// Events that do not match fade. Null shows all alike.
    void setFilter(std::shared_ptr<const TypeFilter> filter);

    /// For another theme.
    void forgetColors() { m_inks.clear(); }

    const QImage& paint(const DrawList& list, const Scene& scene, const ScreenArea& area);
    const QImage& image() const { return m_raster.image(); }

private:
    struct Ink {
        QRgb solid = 0;
        QRgb tint = 0; ///< For the part of a column that its events do not fill.
        QRgb text = 0;
    };

    const Ink& ink(TypeId type);
    void paintLabels(const RowDrawing& row, QRect rect);
    int pixels(double logical) const { return static_cast<int>(std::lround(logical * m_area.scale)); }
    QRect box(int left, int top, int right, int bottom) const;
    QRect plotBox(Extent extent, int top, int bottom) const;
    Extent wholePlot() const { return {0, m_raster.image().width() - pixels(ScreenArea::headerWidth)}; }

    void paintLane(const LaneDrawing& lane, const DrawList& list);
    void paintHeader(const LaneDrawing& lane);
    void paintRow(const RowDrawing& row);
    void paintTrack(const TrackDrawing& track, const LaneDrawing& lane);
    void paintGap(const GapDrawing& gap, const LaneDrawing& lane);
    void paintRuler(const DrawList& list);

    Raster m_raster;
    Raster::Strip m_strip;
    std::vector<Ink> m_inks; ///< By type; filled on first use.
    std::shared_ptr<const TypeFilter> m_filter;

    // Of the frame being painted.
    const Scene* m_scene = nullptr;
    ScreenArea m_area;
};

} // namespace wg::ui
