#include "ui/timeline/drawing/scene_painter.h"

namespace wg::ui {
namespace {

constexpr int minLabelWidth = 26;
constexpr int minLabelHeight = 14;
constexpr int labelMargin = 4;
constexpr int headerLineHeight = 24;

QColor bandColor(Band::Kind kind)
{
    return kind == Band::Kind::Loss ? theme().error : theme().mutedText;
}

QColor callColor(CallKind kind)
{
    switch (kind) {
    case CallKind::Sync:
        return theme().waits;
    case CallKind::Copy:
        return theme().copies;
    case CallKind::Launch:
    case CallKind::GraphLaunch:
        return theme().calls;
    default:
        return theme().memsets;
    }
}

QColor eventColor(const Scene& scene, TypeId type)
{
    const Run& run = *scene.run();
    const EventType& about = run[type];
    // Work on the GPU has the full colours, and the host's are quieter.
    const auto quiet = [](const QColor& color) { return mix(color, theme().surface, 0.45); };
    switch (about.kind) {
    case EventKind::Kernel:
        return kernelColor(run[about.name]);
    case EventKind::Transfer:
        return about.transfer == TransferKind::Memset ? theme().memsets : theme().copies;
    case EventKind::Call:
        return callColor(about.call);
    default:
        return quiet(about.waiting || about.range == RangeKind::OpenMpWait ? theme().faintText
                                                                           : kernelColor(scene.label(type)));
    }
}

} // namespace

void ScenePainter::setFilter(std::shared_ptr<const TypeFilter> filter)
{
    m_filter = std::move(filter);
    forgetColors();
}

const ScenePainter::Ink& ScenePainter::ink(TypeId type)
{
    Ink& ink = m_inks[type.index()];
    if (ink.solid == 0) [[unlikely]] {
        const bool faded = m_filter && !m_filter->matches(type);
        const QColor solid = faded ? mix(theme().surface, theme().mutedText, 0.18) : eventColor(*m_scene, type);
        ink = {solid.rgb(), mix(theme().surface, solid, theme().dark ? 0.52 : 0.45).rgb(),
               (faded ? theme().mutedText : textOn(solid)).rgb()};
    }
    return ink;
}

QRect ScenePainter::box(int left, int top, int right, int bottom) const
{
    return {QPoint(pixels(left), pixels(top)), QPoint(pixels(right) - 1, pixels(bottom) - 1)};
}

QRect ScenePainter::plotBox(Extent extent, int top, int bottom) const
{
    return {pixels(ScreenArea::headerWidth) + extent.left, pixels(top), extent.width(), pixels(bottom) - pixels(top)};
}

const QImage& ScenePainter::paint(const DrawList& list, const Scene& scene, const ScreenArea& area)
{
    m_scene = &scene;
    m_area = area;
    m_raster.resize({pixels(area.size.width()), pixels(area.size.height())}, area.scale);
    m_inks.resize(scene.run() ? scene.run()->types.size() : 0);

    const int width = area.size.width();
    const int bottom = ScreenArea::rulerHeight + scene.layout().height - area.scrollY;
    m_raster.fill(box(0, bottom, width, area.size.height()), theme().surface.rgb());
    for (const LaneDrawing& lane : list.lanes)
        paintLane(lane, list);
    if (const int frozen = ScreenArea::rulerHeight + area.frozenHeight(scene.layout());
        frozen > ScreenArea::rulerHeight)
        m_raster.fill(box(0, frozen - 2, width, frozen), mix(theme().border, theme().mutedText, 0.4).rgb());
    paintRuler(list);
    m_raster.fill(box(ScreenArea::headerWidth - 1, 0, ScreenArea::headerWidth, area.size.height()),
                  theme().border.rgb());
    return m_raster.image();
}

void ScenePainter::paintLane(const LaneDrawing& lane, const DrawList& list)
{
    const LaneEntry& entry = *lane.entry;
    const bool group = entry.key.isGroup();
    const int bottom = lane.top + entry.height;
    const QColor ground = group ? theme().raised : theme().surface;
    m_raster.fill(box(0, lane.top, m_area.size.width(), bottom), ground.rgb());
    for (const Ruler::Tick& tick : list.ruler.ticks) {
        if (const int x = pixels(m_area.x(tick.timeNs) - ScreenArea::headerWidth);
            !group && x >= 0 && !tick.label.empty())
            m_raster.fill(plotBox({x, x + 1}, lane.top, bottom), theme().grid.rgb());
    }
    for (const Band& band : list.bands) {
        if (band.process == entry.process && !group)
            m_raster.hatch(plotBox(band.extent, lane.top, bottom), mix(ground, bandColor(band.kind), 0.08).rgb(),
                           mix(ground, bandColor(band.kind), 0.35).rgb());
    }
    m_raster.fill(box(0, bottom - 1, m_area.size.width(), bottom), (group ? theme().border : theme().grid).rgb());
    if (group)
        m_raster.fill(box(0, lane.top - 1, m_area.size.width(), lane.top), theme().border.rgb());

    for (const RowDrawing& row : lane.rows)
        paintRow(row);
    if (lane.track)
        paintTrack(*lane.track, lane);
    for (const GapDrawing& gap : lane.gaps)
        paintGap(gap, lane);
    paintHeader(lane);
}

void ScenePainter::paintHeader(const LaneDrawing& lane)
{
    const LaneEntry& entry = *lane.entry;
    const bool group = entry.key.isGroup();
    const int bottom = lane.top + std::min(entry.height, group ? entry.height : headerLineHeight);
    const int left = group ? 4 : 16;
    const QRgb muted = theme().mutedText.rgb();
    if (entry.foldable)
        m_raster.icon(box(left, lane.top, left + 16, bottom), entry.folded ? "forward" : "down",
                      group ? muted : theme().faintText.rgb());
    const int right = ScreenArea::headerWidth - (entry.pinned() ? pinWidth : 8);
    if (entry.pinned())
        m_raster.icon(box(right, lane.top, right + pinWidth, bottom), "pin", theme().accent.rgb());
    QRect text = box(left + 19, lane.top, right, bottom);
    text.setLeft(text.left() + pixels(8) +
                 m_raster.text(text, entry.title, group ? Font::Strong : Font::Body, theme().text.rgb()));
    m_raster.text(text, lane.track && entry.folded ? lane.track->peakLabel : entry.detail, Font::Small, muted,
                  Qt::AlignRight);
}

void ScenePainter::paintRow(const RowDrawing& row)
{
    const QRect rect = plotBox(wholePlot(), row.top, row.top + row.height - 1);
    const int height = rect.height();
    const int width = static_cast<int>(row.columns.size()) * row.columnWidth;
    m_strip.clear(width);
    for (const Bar& bar : row.bars) {
        // The last pixel stays clear, to part the bar from the next.
        const int right = bar.extent.right - (bar.extent.width() > Density::resolution ? 1 : 0);
        std::fill(m_strip.below.begin() + bar.extent.left, m_strip.below.begin() + right, ink(bar.type).solid);
        if (bar.extent.width() > 2 * Density::resolution) {
            for (const int x : {bar.extent.left, right - 1}) {
                m_strip.band[x] = m_strip.below[x];
                m_strip.above[x] = m_strip.below[x] = ink(bar.type).tint;
                m_strip.bandTop[x] = 1;
                m_strip.bandBottom[x] = height - 1;
            }
        }
    }
    int x = 0;
    for (const DensityColumn& column : row.columns) {
        const int end = x + row.columnWidth;
        for (; x < end && column.longest.valid(); ++x) {
            if (m_strip.below[x] != 0)
                continue;
            // A mark has no length, and would otherwise be the faintest thing in its row.
            const float filled = column.longestNs == 0 ? 1 : std::min(column.busy, 1.0F);
            const Ink& colors = ink(column.longest);
            m_strip.above[x] = colors.tint;
            m_strip.below[x] = colors.solid;
            m_strip.bandTop[x] = m_strip.bandBottom[x] =
                static_cast<int>((1 - filled) * static_cast<float>(height - 1) + 0.25F);
        }
        x = end;
    }
    m_raster.paint(m_strip, rect);
    if (row.height >= minLabelHeight)
        paintLabels(row, rect);
}

void ScenePainter::paintLabels(const RowDrawing& row, QRect rect)
{
    const int margin = pixels(labelMargin);
    const int minWidth = pixels(minLabelWidth);
    for (const Bar& bar : row.bars) {
        if (bar.extent.width() >= minWidth)
            m_raster.text(
                {rect.left() + bar.extent.left + margin, rect.top(), bar.extent.width() - margin - 2, rect.height()},
                m_scene->label(bar.type), Font::Small, ink(bar.type).text, Qt::AlignHCenter);
    }
}

void ScenePainter::paintTrack(const TrackDrawing& track, const LaneDrawing& lane)
{
    const QRect rect = plotBox(wholePlot(), lane.top + 2 * LaneEntry::padding, lane.top + lane.entry->height - 1);
    const QRgb line = mix(theme().surface, theme().accent, 0.85).rgb();
    const QRgb area = mix(theme().surface, theme().accent, 0.13).rgb();
    const int thickness = pixels(1);
    const auto y = [&](float value) {
        return static_cast<int>((1 - std::clamp(value / track.fullScale, 0.0F, 1.0F)) *
                                static_cast<float>(rect.height() - thickness));
    };
    m_strip.clear(static_cast<int>(track.columns.size()));
    for (std::size_t x = 0; x < track.columns.size(); ++x) {
        if (const Extremes values = track.columns[x]; !values.empty()) {
            m_strip.band[x] = line;
            m_strip.below[x] = area;
            m_strip.bandTop[x] = y(values.high);
            m_strip.bandBottom[x] = y(values.low) + thickness;
        }
    }
    m_raster.paint(m_strip, rect);
    const int right = ScreenArea::headerWidth - 8;
    if (!lane.entry->folded)
        m_raster.text(box(35, lane.top + 20, right, lane.top + lane.entry->height - 3), track.peakLabel, Font::Small,
                      theme().mutedText.rgb());
}

void ScenePainter::paintGap(const GapDrawing& gap, const LaneDrawing& lane)
{
    const QRect rect = plotBox(gap.extent, lane.top + 4, lane.top + lane.entry->height - 5);
    m_raster.fill(rect, mix(theme().raised, theme().warning, 0.55).rgb());
    m_raster.fill(rect.adjusted(pixels(1), 0, -pixels(1), 0), mix(theme().surface, theme().warning, 0.12).rgb());
    // Half a number would mislead, so a narrow gap has no label.
    const QRect inside = rect.adjusted(pixels(labelMargin), 0, -pixels(labelMargin), 0);
    if (inside.width() >= pixels(4 * minLabelWidth) ||
        (inside.width() >= pixels(minLabelWidth) && m_raster.textWidth(gap.label, Font::Small) <= inside.width()))
        m_raster.text(inside, gap.label, Font::Small, theme().text.rgb(), Qt::AlignHCenter);
}

void ScenePainter::paintRuler(const DrawList& list)
{
    constexpr int height = ScreenArea::rulerHeight;
    const int width = m_area.size.width();
    const QRgb muted = theme().mutedText.rgb();
    m_raster.fill(box(0, 0, width, height), theme().surface.rgb());
    m_raster.text(box(8, 0, ScreenArea::headerWidth - 8, height - 4), list.ruler.base, Font::Small, theme().text.rgb(),
                  Qt::AlignRight);
    for (const Ruler::Tick& tick : list.ruler.ticks) {
        const int x = pixels(m_area.x(tick.timeNs) - ScreenArea::headerWidth);
        if (x < 0)
            continue;
        m_raster.fill(plotBox({x, x + 1}, tick.label.empty() ? height - 5 : 6, height), theme().border.rgb());
        // Cut at the edge, "+1050 ms" would read as "+10".
        if (const QRect room = plotBox({x + pixels(5), x + pixels(120)}, 0, height - 4);
            !tick.label.empty() &&
            room.left() + m_raster.textWidth(tick.label, Font::Small) <= m_raster.image().width())
            m_raster.text(room, tick.label, Font::Small, muted);
    }
    for (const Band& band : list.bands)
        m_raster.fill(plotBox(band.extent, height - 4, height), bandColor(band.kind).rgb());
    m_raster.fill(box(0, height - 1, width, height), theme().border.rgb());
}

} // namespace wg::ui
