#include "ui/timeline/input/pick.h"

#include "core/analysis/screen/density.h"
#include "core/base/units.h"
#include "core/format/names/track_names.h"
#include "core/store/launch_links.h"

namespace wg::ui {
namespace {

constexpr double reach = 2;

TimeRange around(const ScreenArea& area, double x, double pixels)
{
    return {area.timeAt(x - pixels), area.timeAt(x + pixels) + 1};
}

std::size_t rowOf(const LaneEntry& lane, const Event& event)
{
    for (std::size_t index = 0; index < lane.rows.size(); ++index) {
        for (Row::Cursor at = lane.rows[index]->from(event.startNs); !at.atEnd() && at.startNs() <= event.startNs;
             at.next()) {
            if (at.event() == event)
                return index;
        }
    }
    return 0;
}

std::span<const Row* const> rowsAt(const LaneEntry& lane, int y)
{
    const std::span<const Row* const> rows = lane.rows;
    if (rows.empty() || (lane.folded && !lane.nested))
        return rows;
    if (lane.key.isGroup())
        return {};
    const auto row = static_cast<std::size_t>(lane.folded ? 0 : std::max(y - LaneEntry::padding, 0) / lane.rowHeight);
    return rows.subspan(std::min({row, rows.size() - 1, lane.lastRow}), row < lane.lastRow ? 1 : std::dynamic_extent);
}

Pick pickIn(const Run& run, const LaneEntry& lane, const Event& event)
{
    return lane.key.isGroup() ? Pick::of(run, event) : Pick{lane.key, event};
}

std::optional<Facts> trackFacts(const Scene& scene, const ScreenArea& area, std::size_t index, double x)
{
    const Track& shown = scene.run()->tracks[index];
    const track::Description about = track::describe(shown.name);
    const Extremes values = scene.trackIndex(index)
                                .reduce(shown, TimeColumns::over(around(area, x, 0.5), 1), scene.run()->span.end)
                                .front();
    if (values.empty())
        return Facts{std::string(about.title), "not measured"};
    const std::string low = formatQuantity(values.low, about.unit);
    const std::string high = formatQuantity(values.high, about.unit);
    return Facts{std::string(about.title), low == high ? low : low + " to " + high};
}

std::optional<Facts> bandFacts(const Run& run, TimeRange near, ProcessId process)
{
    const auto isThere = [&](const auto& band) {
        return (!process.valid() || band.process == process) && band.range.begin < near.end &&
               band.range.end >= near.begin;
    };
    const auto timeOf = [](TimeRange range) {
        return std::vector<Fact>{{"Duration", formatDuration(static_cast<double>(range.length()))},
                                 {"Start", formatMoment(range.begin)}};
    };
    for (const Loss& loss : run.losses) {
        if (isThere(loss) && loss.count == 0)
            return Facts{"Not known", "The GPU may have worked, unseen by the trace", "", timeOf(loss.range)};
        if (isThere(loss))
            return Facts{"Lost from the recording", formatCounted(loss.count, "record"), "", timeOf(loss.range)};
    }
    for (const Pause& pause : run.pauses) {
        if (isThere(pause))
            return Facts{"Profiler pause", run[pause.name], "", timeOf(pause.range)};
    }
    return std::nullopt;
}

} // namespace

std::optional<Pick> pickAt(const Scene& scene, const ScreenArea& area, QPointF point)
{
    const int y = static_cast<int>(point.y());
    const LaneEntry* lane = area.entryAt(scene.layout(), y);
    if (!lane || point.x() < ScreenArea::headerWidth)
        return std::nullopt;
    const Run& run = *scene.run();
    // The middle of the pixel, so that a click finds the event that gave the pixel its colour.
    const double x = (std::floor(point.x() * area.scale) + 0.5) / area.scale;
    const TimeNs time = area.timeAt(x);
    // What is under the pointer wins over a longer neighbour.
    for (const double pixels : {0.5 / area.scale, reach}) {
        std::optional<Event> best;
        for (const Row* row : rowsAt(*lane, y - area.top(scene.layout(), *lane))) {
            const auto event = eventNear(*row, time, around(area, x, pixels));
            if (event && (!best || event->durationNs > best->durationNs))
                best = event;
        }
        if (best)
            return pickIn(run, *lane, *best);
    }
    if (const auto gap = lane->device.valid() ? gapAt(run, lane->device, time) : std::nullopt)
        return Pick{{LaneRole::GpuGroup, lane->device.index()}, gap->next, gap->range};
    return std::nullopt;
}

std::optional<Pick> pickBeside(const LaneEntry& lane, const std::optional<Pick>& from, TimeRange view,
                               Direction direction)
{
    if (lane.rows.empty() || lane.key.isGroup())
        return std::nullopt;
    const bool continues = from && from->lane == lane.key;
    const Row& row = *lane.rows[continues ? rowOf(lane, from->event) : 0];
    std::optional<Event> event;
    if (direction == Direction::Backward) {
        event = row.lastBefore(continues ? from->event.startNs : view.end);
    } else if (const Row::Cursor next =
                   row.from(continues ? std::max(from->event.endNs(), from->event.startNs + 1) : view.begin);
               !next.atEnd()) {
        event = next.event();
    }
    return event ? std::optional(Pick{lane.key, *event}) : std::nullopt;
}

std::optional<QRectF> rectOf(const Scene& scene, const ScreenArea& area, const Pick& pick)
{
    const LaneEntry* lane = scene.layout().find(pick.lane);
    if (!lane)
        return std::nullopt;
    const std::size_t row = lane->folded || lane->key.isGroup() ? 0 : rowOf(*lane, pick.event);
    const double left = area.x(pick.range().begin);
    return QRectF(left, area.top(scene.layout(), *lane) + lane->rowTop(row),
                  std::max(area.x(pick.range().end) - left, 1.0), lane->rowHeight - 1);
}

std::optional<Link> linkOf(const Run& run, const Pick& pick)
{
    const EventType& type = run[pick.event.type];
    if (type.kind == EventKind::Call && submitsWork(type.call)) {
        Link link{pick};
        for (const Event& work : workOf(run, pick.event))
            link.work.push_back(Pick::of(run, work));
        return link.work.empty() ? std::nullopt : std::optional(std::move(link));
    }
    const auto launch = run[type.lane].isGpu() || pick.projected() ? launchOf(run, pick.event) : std::nullopt;
    if (!launch)
        return std::nullopt;
    return Link{Pick::of(run, *launch), {pick.gap ? Pick::of(run, pick.event) : pick}};
}

std::optional<Facts> hoverFacts(const Scene& scene, const ScreenArea& area, QPointF point,
                                const std::optional<Pick>& pick)
{
    if (!scene.run() || point.x() < ScreenArea::headerWidth)
        return std::nullopt;
    const Run& run = *scene.run();
    if (pick && !pick->gap)
        return briefFacts(run, pick->event, pick->projected());
    const LaneEntry* lane = area.entryAt(scene.layout(), static_cast<int>(point.y()));
    if (lane && lane->key.role == LaneRole::Track)
        return trackFacts(scene, area, lane->key.index, point.x());
    if (auto band = bandFacts(run, around(area, point.x(), reach), lane ? lane->process : ProcessId()))
        return band;
    if (!pick)
        return std::nullopt;
    return Facts{"GPU idle",
                 quickGapCause(run, {*pick->gap, pick->event}),
                 "",
                 {{"Duration", formatDuration(static_cast<double>(pick->gap->length()))}}};
}

} // namespace wg::ui
