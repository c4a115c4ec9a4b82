#include "ui/timeline/drawing/draw_list.h"

#include "core/analysis/screen/busy_columns.h"
#include "core/analysis/screen/event_facts.h"
#include "core/base/units.h"
#include "core/format/names/track_names.h"

#include <utility>

namespace wg::ui {
namespace {

constexpr int pixelsPerTickLabel = 96;
constexpr int minGapWidth = 12;
constexpr int minGapCauseWidth = 130;
constexpr float trackHeadroom = 1.15F;
constexpr int rowsPerMergedPixel = 12;

class Builder {
public:
    Builder(const Scene& scene, const ScreenArea& area)
        : m_scene(scene), m_run(*scene.run()), m_area(area),
          m_columns(area.view.columns(static_cast<int>(std::lround(area.plot().width() * area.scale))))
    {}

    LaneDrawing lane(const LaneEntry& entry) const
    {
        LaneDrawing drawing{&entry, m_area.top(m_scene.layout(), entry)};
        if (entry.key.role == LaneRole::Track)
            drawing.track = track(entry.key.index);
        else if (entry.folded && !entry.nested)
            drawing.rows.push_back(merged(entry, drawing.top, 0));
        else if (entry.key.role == LaneRole::GpuGroup)
            drawing.gaps = gaps(entry.device);
        else if (!entry.key.isGroup())
            addRows(entry, drawing);
        return drawing;
    }

    std::vector<Band> bands() const
    {
        std::vector<Band> bands;
        std::map<std::pair<Band::Kind, ProcessId>, std::size_t> latest;
        const TimeRange shown = m_columns.range();
        const auto add = [&](Band::Kind kind, TimeRange range, ProcessId process) {
            if (range.end < shown.begin || range.begin >= shown.end)
                return;
            Extent extent = extentOf(range);
            extent.right = std::max(extent.right, extent.left + 1);
            const auto [last, first] = latest.try_emplace({kind, process});
            if (Extent* known = first ? nullptr : &bands[last->second].extent;
                known && extent.left >= known->left && extent.left <= known->right) {
                known->right = std::max(known->right, extent.right);
                return;
            }
            last->second = bands.size();
            bands.push_back({kind, extent, process});
        };
        for (const Pause& pause : m_run.pauses)
            add(Band::Kind::Pause, pause.range, pause.process);
        for (const Loss& loss : m_run.losses)
            add(Band::Kind::Loss, loss.range, loss.process);
        return bands;
    }

private:
    Extent extentOf(TimeRange range) const
    {
        const auto pixel = [&](TimeNs time) {
            return static_cast<int>(std::clamp<double>(m_columns.position(time) + 0.5, 0, m_columns.count));
        };
        return {pixel(range.begin), pixel(range.end)};
    }

    void addRows(const LaneEntry& entry, LaneDrawing& drawing) const
    {
        const bool samples =
            entry.key.role == LaneRole::Events && m_run.lanes[entry.key.index].kind == LaneKind::HostSamples;
        for (std::size_t index = 0; index < entry.rows.size() && (index == 0 || !entry.folded); ++index) {
            RowDrawing row{drawing.top + entry.rowTop(index), entry.rowHeight};
            if (row.top + row.height <= ScreenArea::rulerHeight || row.top >= m_area.size.height())
                continue;
            if (index == entry.lastRow && index + 1 < entry.rows.size()) {
                drawing.rows.push_back(merged(entry, drawing.top, index));
                break;
            }
            Density density = densityOf(*entry.rows[index], m_columns);
            row.columns = std::move(density.columns);
            row.bars.reserve(density.wide.size());
            for (const Event& event : density.wide) {
                if (const Extent extent = extentOf(event.range()); extent.width() > 0)
                    row.bars.push_back({extent, event.type});
            }
            if (samples)
                joinSamples(row);
            drawing.rows.push_back(std::move(row));
        }
    }

    /// Samples that found a thread in one place, one after another, read better as one bar.
    void joinSamples(RowDrawing& row) const
    {
        std::vector<TypeId> types(row.columns.size());
        for (std::size_t x = 0; x < types.size(); ++x)
            types[x] = row.columns[x].busy >= 0.25 ? m_scene.alike(row.columns[x].longest) : TypeId();
        for (const Bar& bar : std::exchange(row.bars, {}))
            std::fill(types.begin() + bar.extent.left, types.begin() + bar.extent.right, m_scene.alike(bar.type));
        for (int left = 0, right = 0; left < m_columns.count; left = right) {
            while (right < m_columns.count && types[right] == types[left])
                ++right;
            if (types[left].valid()) {
                row.bars.push_back({{left, right}, types[left]});
                std::fill(row.columns.begin() + left, row.columns.begin() + right, DensityColumn());
            }
        }
    }

    /// Wider columns for more rows keep the cost of a folded group within a limit.
    RowDrawing merged(const LaneEntry& entry, int top, std::size_t firstRow) const
    {
        const auto rows = std::span(entry.rows).subspan(firstRow);
        const int width = 1 + static_cast<int>(rows.size()) / rowsPerMergedPixel;
        const TimeColumns columns{m_columns.beginNs, m_columns.columnNs * width, (m_columns.count + width - 1) / width};
        return {top + entry.rowTop(firstRow), entry.rowHeight, width, mergedDensity(rows, columns)};
    }

    TrackDrawing track(std::size_t index) const
    {
        const Track& shown = m_run.tracks[index];
        const TrackIndex& values = m_scene.trackIndex(index);
        const std::string_view unit = track::describe(shown.name).unit;
        const float peak = values.overall().high;
        const float fullScale = unit == "%" ? std::max(peak, 100.0F) : peak * trackHeadroom;
        return {values.reduce(shown, m_columns, m_run.span.end), fullScale > 0 ? fullScale : 1,
                "peak " + formatQuantity(peak, unit)};
    }

    std::vector<GapDrawing> gaps(DeviceId device) const
    {
        std::vector<GapDrawing> drawings;
        const DurationNs shortestNs = m_columns.duration(minGapWidth * m_area.scale);
        const IntervalSet idle = idlePartsOf(m_run, device, gapsIn(m_run, device, m_columns.range(), shortestNs));
        for (const TimeRange range : idle.ranges()) {
            if (range.length() <= shortestNs || !range.overlaps(m_columns.range()))
                continue;
            GapDrawing drawing{extentOf(range), formatDuration(static_cast<double>(range.length()))};
            if (drawing.extent.width() >= minGapCauseWidth * m_area.scale) {
                const auto gap = gapAt(m_run, device, range.end - 1);
                const std::string cause = gap && gap->range == range ? quickGapCause(m_run, *gap) : "";
                drawing.label = "idle " + drawing.label + (cause.empty() ? "" : " · " + cause);
            }
            drawings.push_back(std::move(drawing));
        }
        return drawings;
    }

    const Scene& m_scene;
    const Run& m_run;
    const ScreenArea& m_area;
    TimeColumns m_columns;
};

} // namespace

DrawList DrawList::of(const Scene& scene, const ScreenArea& area)
{
    if (!scene.run())
        return {};
    const Builder builder(scene, area);
    DrawList list{.bands = builder.bands(), .ruler = Ruler::of(area.view, area.plot().width() / pixelsPerTickLabel)};
    const LaneLayout& layout = scene.layout();
    const int frozen = area.frozenHeight(layout);
    for (const LaneEntry& entry : layout.entries) {
        const int top = area.top(layout, entry);
        if (entry.top >= frozen && top + entry.height > ScreenArea::rulerHeight + frozen && top < area.size.height())
            list.lanes.push_back(builder.lane(entry));
    }
    for (const LaneEntry& entry : layout.entries) {
        if (entry.top < frozen)
            list.lanes.push_back(builder.lane(entry));
    }
    return list;
}

} // namespace wg::ui
