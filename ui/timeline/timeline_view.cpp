#include "ui/timeline/timeline_view.h"

#include "core/model/coverage.h"
#include "ui/timeline/drawing/overlay.h"
#include "ui/timeline/input/key_control.h"
#include "ui/timeline/input/mouse_control.h"

#include <QPainter>
#include <QScrollBar>

namespace wg::ui {
namespace {

constexpr DurationNs liveWindowNs = 5 * second;
constexpr double zoomMargin = 0.02;
constexpr double homeMargin = 0.08;

} // namespace

TimelineView::TimelineView(QWidget* parent) : QWidget(parent), m_scrollBar(new QScrollBar(Qt::Vertical, this))
{
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFocusPolicy(Qt::StrongFocus);
    setMouseTracking(true);
    setMinimumSize(ScreenArea::headerWidth + 120, 120);
    setAccessibleName(tr("Timeline"));
    installEventFilter(new MouseControl(*this));
    installEventFilter(new KeyControl(*this));
    m_scrollBar->setSingleStep(24);
    connect(m_scrollBar, &QScrollBar::valueChanged, this, &TimelineView::invalidate);
    onThemeChange(this, [this] {
        m_painter.forgetColors();
        invalidate();
    });
}

void TimelineView::setRankArrows(std::vector<RankArrow> arrows)
{
    if (!std::exchange(m_rankArrows, std::move(arrows)).empty() || !m_rankArrows.empty())
        setMarks(Marks(m_marks));
}

void TimelineView::clear()
{
    m_rankArrows.clear();
    m_scene = Scene();
    m_painter.setFilter(nullptr);
    m_live = m_moved = false;
    m_following = true;
    m_range.reset();
    m_home.reset();
    m_marks = {};
    m_currentLane.reset();
    pick(std::nullopt);
    layoutChanged();
    Q_EMIT followingChanged();
}

void TimelineView::setRun(RunPtr run, bool live)
{
    m_scene.setRun(std::move(run));
    layoutChanged();
    if (std::exchange(m_live, live) != live)
        Q_EMIT followingChanged();
    if (isFollowing())
        follow();
    else if (!m_moved)
        goHome();

    // The other end of a link can arrive later.
    if (m_picked && live)
        m_link = linkOf(*m_scene.run(), *m_picked);
}

void TimelineView::goHome()
{
    const Run& run = *m_scene.run();
    changeView(m_home
                   ? Viewport::of(*m_home, homeMargin)
                   : Viewport::of(Coverage::of(run).workSpan().value_or(run.span).intersected(run.span), zoomMargin));
}

void TimelineView::setHome(std::optional<TimeRange> range)
{
    m_home = range;
    if (m_scene.run() && !m_moved && !isFollowing())
        goHome();
}

void TimelineView::setMarks(Marks marks)
{
    m_marks = std::move(marks);
    update();
}

void TimelineView::setProjections(Projections projections)
{
    // New lanes above must not push away those that the user has scrolled to.
    const LaneEntry* top = m_scrollBar->value() > 0 ? m_scene.layout().at(m_scrollBar->value()) : nullptr;
    const auto [key, before] = top ? std::pair(top->key, top->top) : std::pair(LaneKey(), 0);
    m_scene.setProjections(std::move(projections));
    layoutChanged();
    if (const LaneEntry* moved = m_scene.layout().find(key))
        scrollBy(moved->top - before);
}

void TimelineView::setFilter(std::shared_ptr<const TypeFilter> filter)
{
    m_painter.setFilter(std::move(filter));
    invalidate();
}

ScreenArea TimelineView::area() const
{
    return {m_view, {width() - m_scrollBar->width(), height()}, devicePixelRatioF(), m_scrollBar->value()};
}

void TimelineView::changeView(const Viewport& view)
{
    if (std::exchange(m_view, view) == view)
        return;
    invalidate();
    Q_EMIT viewChanged();
}

void TimelineView::setViewport(const Viewport& view)
{
    // Two linked views of runs that differ in length must not push each other about.
    if (!m_scene.run() || view == m_view || m_moving)
        return;
    m_moved = true;
    setFollowing(false);
    changeView(view.within(m_scene.run()->span.united(m_reach.value_or(m_scene.run()->span))));
    m_moving = true;
    Q_EMIT viewMoved(m_view);
    m_moving = false;
}

void TimelineView::showAll()
{
    if (m_scene.run())
        setViewport(Viewport::of(m_scene.run()->span, zoomMargin));
}

void TimelineView::zoomToSelection()
{
    if (m_picked || m_range)
        setViewport(Viewport::of(m_picked ? m_picked->range() : *m_range, m_picked ? 0.25 : 0.05));
}

void TimelineView::setFollowing(bool following)
{
    if (std::exchange(m_following, following) == following)
        return;
    m_moved = m_moved || !following;
    if (isFollowing())
        follow();
    Q_EMIT followingChanged();
}

void TimelineView::follow()
{
    const Run& run = *m_scene.run();
    const double length =
        m_moved ? m_view.lengthNs : static_cast<double>(std::clamp(run.span.length(), second, liveWindowNs));
    // Work is reported a moment after it ends, so a short window at the present would always be empty.
    const TimeNs end = length < second ? Coverage::of(run).workSpan().value_or(run.span).end : run.span.end;
    changeView({std::max(static_cast<double>(end) - length * (1 - zoomMargin),
                         static_cast<double>(run.span.begin) - length * zoomMargin),
                length});
}

void TimelineView::pick(const std::optional<Pick>& pick)
{
    if (pick == m_picked)
        return;
    m_picked = pick;
    m_link = pick ? linkOf(*m_scene.run(), *pick) : std::nullopt;
    if (pick) {
        m_currentLane = pick->lane;
        setFollowing(false);
    }
    update();
    Q_EMIT pickChanged();
}

void TimelineView::reveal(const Pick& pick)
{
    if (const LaneEntry* shown = m_scene.layout().find(pick.lane); shown && shown->key != pick.lane)
        toggleFolded(shown->key);
    this->pick(pick);
    setViewport(m_view.revealing(pick.range()));
    if (const auto rect = rectOf(m_scene, area(), pick); rect && !m_scene.layout().find(pick.lane)->pinned())
        scrollToShow(static_cast<int>(rect->top()), static_cast<int>(rect->bottom()));
}

void TimelineView::revealRank(ProcessId process, DeviceId device)
{
    if (!m_scene.run())
        return;
    const LaneKey gpu =
        device.valid() ? LaneKey{LaneRole::GpuGroup, device.index()} : LaneKey{LaneRole::ProcessGroup, process.index()};
    m_scene.rearrange([&](LaneArrangement& lanes) {
        lanes.setFolded(gpu, false);
        lanes.setFolded({LaneRole::ProcessGroup, process.index()}, false);
    });
    layoutChanged();
    const LaneLayout& layout = m_scene.layout();
    const auto stream = std::ranges::find_if(layout.entries, [&](const LaneEntry& entry) {
        return entry.key.role == LaneRole::Events && entry.process == process && entry.device == device;
    });
    if (const LaneEntry* heading = layout.find(gpu); heading && stream != layout.entries.end()) {
        m_scrollBar->setValue(heading->top - area().frozenHeight(layout));
        setCurrentLane(stream->key);
    }
}

void TimelineView::followLink()
{
    if (m_link)
        reveal(Pick(m_link->launch == m_picked ? m_link->work.front() : m_link->launch));
}

void TimelineView::setRange(std::optional<TimeRange> range)
{
    m_range = range;
    update();
}

void TimelineView::chooseRange(std::optional<TimeRange> range)
{
    if (range && range->empty())
        range.reset();
    if (range == m_range)
        return;
    setRange(range);
    Q_EMIT rangeChosen(range);
}

const LaneEntry* TimelineView::currentLane() const
{
    return m_currentLane ? m_scene.layout().find(*m_currentLane) : nullptr;
}

void TimelineView::setCurrentLane(LaneKey lane)
{
    m_currentLane = lane;
    if (const LaneEntry* entry = currentLane(); entry && entry->top >= area().frozenHeight(m_scene.layout())) {
        const int top = area().top(m_scene.layout(), *entry);
        scrollToShow(top, top + std::min(entry->height, height() / 4));
    }
    update();
}

void TimelineView::toggleFolded(LaneKey lane)
{
    if (const LaneEntry* entry = m_scene.layout().find(lane); entry && entry->foldable) {
        m_scene.rearrange([&](LaneArrangement& lanes) { lanes.setFolded(entry->key, !entry->folded); });
        layoutChanged();
    }
}

void TimelineView::togglePinned(LaneKey lane)
{
    if (lane.isGroup())
        return;
    m_scene.rearrange([&](LaneArrangement& lanes) { lanes.togglePinned(lane); });
    layoutChanged();
}

void TimelineView::moveLane(LaneKey lane, LaneKey target)
{
    if (const LaneEntry* entry = m_scene.layout().find(lane)) {
        m_scene.rearrange([&](LaneArrangement& lanes) {
            lanes.move(entry->parent, m_scene.layout().childrenOf(entry->parent), lane, target);
        });
        layoutChanged();
    }
}

void TimelineView::resetLanes()
{
    m_scene.rearrange([](LaneArrangement& lanes) { lanes = {}; });
    layoutChanged();
}

void TimelineView::scrollBy(int pixels)
{
    m_scrollBar->setValue(m_scrollBar->value() + pixels);
}

void TimelineView::scrollToShow(int top, int bottom)
{
    constexpr int room = 30;
    const int above = top - room - ScreenArea::rulerHeight - area().frozenHeight(m_scene.layout());
    scrollBy(above < 0 ? above : std::max(bottom + room - height(), 0));
}

void TimelineView::setPointer(const Pointer& pointer)
{
    m_pointer = pointer;
    update();
}

void TimelineView::layoutChanged()
{
    const int shown = area().plot().height();
    m_scrollBar->setPageStep(shown);
    m_scrollBar->setRange(0, std::max(m_scene.layout().height - shown, 0));
    m_scrollBar->setVisible(m_scrollBar->maximum() > 0);
    invalidate();
}

void TimelineView::invalidate()
{
    m_stale = true;
    update();
}

void TimelineView::resizeEvent(QResizeEvent* /*event*/)
{
    const int barWidth = m_scrollBar->sizeHint().width();
    m_scrollBar->setGeometry(width() - barWidth, ScreenArea::rulerHeight, barWidth, height() - ScreenArea::rulerHeight);
    layoutChanged();
}

void TimelineView::paintEvent(QPaintEvent* /*event*/)
{
    const ScreenArea shown = area();
    const bool fresh = std::exchange(m_stale, false) || m_painter.image().devicePixelRatio() != shown.scale;
    if (fresh)
        m_painter.paint(drawList(), m_scene, shown);
    QPainter painter(this);
    painter.fillRect(shown.size.width() - 1, 0, width(), height(), theme().surface);
    painter.drawImage(0, 0, m_painter.image());
    if (m_scene.run())
        paintOverlay(painter);
    if (fresh)
        Q_EMIT painted();
}

void TimelineView::paintOverlay(QPainter& painter)
{
    const ScreenArea shown = area();
    Overlay overlay(painter, m_scene, shown);
    const bool hovering = m_pointer.position && !m_pointer.dragging;
    const QPointF point = m_pointer.position.value_or(QPointF());
    const std::optional<Pick> hovered = hovering ? pickAt(m_scene, shown, point) : std::nullopt;

    if (m_marks.steps)
        overlay.stepLines(m_marks.steps->bounds);
    if (m_marks.path) {
        overlay.criticalPath(m_marks.showsCriticalPath ? m_marks.path->critical : std::span<const Event>());
        overlay.waits(m_marks.path->waits, m_marks.showsCriticalPath);
    }
    overlay.betweenRanks(m_rankArrows);
    if (const LaneEntry* lane = currentLane())
        overlay.header(*lane, theme().selection, false);
    if (const auto range = m_pointer.range ? m_pointer.range : m_range)
        overlay.range(*range);
    if (hovering && point.x() >= ScreenArea::headerWidth)
        overlay.cursor(point.x());
    else if (const LaneEntry* lane = hovering ? shown.entryAt(m_scene.layout(), point.toPoint().y()) : nullptr)
        overlay.header(*lane, theme().hover, !lane->key.isGroup() && !lane->pinned());
    if (hovered && hovered != m_picked) {
        overlay.outline(*hovered, false);
        if (const auto link = hovered->gap ? std::nullopt : linkOf(*m_scene.run(), *hovered))
            overlay.arrows(*link, false);
    }
    if (m_link)
        overlay.arrows(*m_link, true);
    if (m_picked)
        overlay.outline(*m_picked, true);
    if (m_pointer.dropY)
        overlay.dropLine(*m_pointer.dropY);
    if (const auto facts = hovering ? hoverFacts(m_scene, shown, point, hovered) : std::nullopt)
        overlay.card(*facts, point);
}

} // namespace wg::ui
