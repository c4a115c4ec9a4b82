#include "ui/timeline/input/mouse_control.h"

#include <QApplication>
#include <QClipboard>
#include <QMenu>
#include <QMouseEvent>
#include <QToolTip>

namespace wg::ui {
namespace {

constexpr double dragThreshold = 4;
constexpr double snapDistance = 6;
constexpr double zoomPerNotch = 1.35;
constexpr double anglePerNotch = 120;
constexpr double pixelsPerNotch = 72;

} // namespace

bool MouseControl::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (!m_view.scene().run())
        return false;
    const auto position = [&] { return static_cast<QSinglePointEvent*>(event)->position(); };
    switch (event->type()) {
    case QEvent::MouseButtonPress:
        press(*static_cast<QMouseEvent*>(event));
        return m_drag != Drag::None;
    case QEvent::MouseButtonDblClick:
        press(*static_cast<QMouseEvent*>(event));
        if (m_drag == Drag::Pan) {
            m_drag = Drag::None;
            m_view.zoomToSelection();
        }
        return m_drag != Drag::None;
    case QEvent::MouseMove:
        move(position());
        return true;
    case QEvent::MouseButtonRelease:
        release(position());
        return false;
    case QEvent::Leave:
        m_view.setPointer({});
        return false;
    case QEvent::Wheel:
        wheel(*static_cast<QWheelEvent*>(event));
        return true;
    case QEvent::NativeGesture:
        if (const auto& gesture = *static_cast<QNativeGestureEvent*>(event);
            gesture.gestureType() == Qt::ZoomNativeGesture)
            zoom(std::exp(-gesture.value()), position().x());
        return true;
    case QEvent::ContextMenu:
        showMenu(*static_cast<QContextMenuEvent*>(event));
        return true;
    case QEvent::ToolTip:
        showHelp(*static_cast<QHelpEvent*>(event));
        return true;
    default:
        return false;
    }
}

const LaneEntry* MouseControl::laneAt(QPointF point) const
{
    return m_view.area().entryAt(m_view.scene().layout(), static_cast<int>(point.y()));
}

TimeNs MouseControl::snappedTime(QPointF point) const
{
    const ScreenArea area = m_view.area();
    if (const auto near = pickAt(m_view.scene(), area, point)) {
        const auto distance = [&](TimeNs time) { return std::abs(area.x(time) - point.x()); };
        const TimeRange range = near->range();
        if (const TimeNs edge = distance(range.begin) < distance(range.end) ? range.begin : range.end;
            distance(edge) < snapDistance)
            return edge;
    }
    const TimeRange span = m_view.scene().run()->span;
    return std::clamp(area.timeAt(std::max<double>(point.x(), ScreenArea::headerWidth)), span.begin, span.end);
}

void MouseControl::press(const QMouseEvent& event)
{
    m_drag = Drag::None;
    if (event.button() != Qt::LeftButton && event.button() != Qt::MiddleButton)
        return;
    m_view.setFocus(Qt::MouseFocusReason);
    m_pressed = m_last = event.position();
    m_dragged = false;
    if (m_pressed.x() < ScreenArea::headerWidth) {
        if (const LaneEntry* lane = laneAt(m_pressed)) {
            m_drag = Drag::Lane;
            m_lane = lane->key;
        }
    } else if (m_pressed.y() < ScreenArea::rulerHeight || event.modifiers().testFlag(Qt::ShiftModifier)) {
        m_drag = Drag::Range;
        m_anchorNs = snappedTime(m_pressed);
        m_view.setFollowing(false);
    } else {
        m_drag = Drag::Pan;
    }
}

const LaneEntry* MouseControl::dropTarget(QPointF point) const
{
    const LaneLayout& layout = m_view.scene().layout();
    const LaneEntry* dragged = layout.find(m_lane);
    const LaneEntry* target = laneAt(point);
    if (target && m_lane.isGroup() && !target->key.isGroup())
        target = layout.find(target->parent);
    return dragged && target && target != dragged && target->parent == dragged->parent ? target : nullptr;
}

std::optional<int> MouseControl::dropLine(QPointF point) const
{
    const LaneLayout& layout = m_view.scene().layout();
    const LaneEntry* target = dropTarget(point);
    if (!target)
        return std::nullopt;
    if (target->top < layout.find(m_lane)->top)
        return m_view.area().top(layout, *target);
    if (const std::vector<LaneKey> children = layout.childrenOf(target->key); !children.empty())
        target = layout.find(children.back());
    return m_view.area().top(layout, *target) + target->height;
}

void MouseControl::move(QPointF point)
{
    m_dragged = m_drag != Drag::None && (m_dragged || (point - m_pressed).manhattanLength() > dragThreshold);
    TimelineView::Pointer pointer{point, m_dragged};
    if (m_dragged && m_drag == Drag::Pan) {
        const QPointF step = std::exchange(m_last, point) - point;
        m_view.setViewport(m_view.viewport().panned(step.x() / m_view.area().plot().width()));
        m_view.scrollBy(static_cast<int>(std::lround(step.y())));
    } else if (m_dragged && m_drag == Drag::Range) {
        const TimeNs time = snappedTime(point);
        pointer.range = {std::min(m_anchorNs, time), std::max(m_anchorNs, time)};
    } else if (m_dragged) {
        pointer.dropY = dropLine(point);
    }
    const bool measuring =
        pointer.range || (point.y() < ScreenArea::rulerHeight && point.x() >= ScreenArea::headerWidth);
    m_view.setCursor(measuring ? Qt::SizeHorCursor : m_dragged ? Qt::ClosedHandCursor : Qt::ArrowCursor);
    m_view.setPointer(pointer);
}

void MouseControl::release(QPointF point)
{
    if (m_drag == Drag::None)
        return;
    move(point);
    if (!m_dragged) {
        click(point);
    } else if (m_drag == Drag::Range) {
        m_view.pick(std::nullopt);
        m_view.chooseRange(m_view.pointer().range);
    } else if (const LaneEntry* target = m_drag == Drag::Lane ? dropTarget(point) : nullptr) {
        m_view.moveLane(m_lane, target->key);
    }
    m_drag = Drag::None;
    move(point);
}

void MouseControl::click(QPointF point)
{
    if (m_drag == Drag::Lane) {
        if (!m_lane.isGroup() && point.x() >= ScreenArea::headerWidth - ScenePainter::pinWidth)
            m_view.togglePinned(m_lane);
        else
            m_view.toggleFolded(m_lane);
        return;
    }
    const std::optional<Pick> picked = pickAt(m_view.scene(), m_view.area(), point);
    m_view.pick(picked);
    if (m_drag == Drag::Range)
        m_view.chooseRange(picked ? std::optional(picked->range()) : std::nullopt);
}

void MouseControl::zoom(double factor, double x)
{
    const double anchor = (x - ScreenArea::headerWidth) / m_view.area().plot().width();
    m_view.setViewport(m_view.viewport().zoomed(factor, std::clamp(anchor, 0.0, 1.0)));
}

void MouseControl::wheel(const QWheelEvent& event)
{
    const QPointF notches = QPointF(event.angleDelta()) / anglePerNotch;
    if (std::abs(notches.x()) > std::abs(notches.y()))
        m_view.setViewport(m_view.viewport().panned(-notches.x() * pixelsPerNotch / m_view.area().plot().width()));
    else if (event.position().x() < ScreenArea::headerWidth || event.modifiers().testFlag(Qt::ShiftModifier))
        m_view.scrollBy(static_cast<int>(std::lround(-notches.y() * pixelsPerNotch)));
    else
        zoom(std::pow(zoomPerNotch, -notches.y()), event.position().x());
}

void MouseControl::showMenu(const QContextMenuEvent& event)
{
    auto* menu = new QMenu(&m_view);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    TimelineView* view = &m_view;
    const bool byMouse = event.reason() == QContextMenuEvent::Mouse;
    if (byMouse && event.x() >= ScreenArea::headerWidth)
        view->pick(pickAt(view->scene(), view->area(), event.pos()));
    if (const std::optional<Pick> picked = view->picked(); picked && event.x() >= ScreenArea::headerWidth) {
        menu->addAction(tr("Zoom to it\tF"), view, &TimelineView::zoomToSelection);
        menu->addAction(tr("Select its time range\tM"), view, [view, picked] { view->chooseRange(picked->range()); });
        if (view->link())
            menu->addAction(view->link()->launch == picked ? tr("Go to its work\tG") : tr("Go to the launch\tG"), view,
                            &TimelineView::followLink);
        if (const Facts facts = briefFacts(*view->scene().run(), picked->event); !picked->gap) {
            const QString name = QString::fromStdString(facts.text.empty() ? facts.title : facts.text);
            menu->addAction(tr("Copy the name"), view, [name] { QApplication::clipboard()->setText(name); });
        }
        menu->addSeparator();
    }
    if (const LaneEntry* lane = byMouse ? laneAt(event.pos()) : view->currentLane()) {
        const LaneKey key = lane->key;
        if (lane->foldable)
            menu->addAction(lane->folded ? tr("Unfold\tSpace") : tr("Fold\tSpace"), view,
                            [view, key] { view->toggleFolded(key); });
        if (!key.isGroup())
            menu->addAction(lane->pinned() ? tr("Unpin\tP") : tr("Pin to the top\tP"), view,
                            [view, key] { view->togglePinned(key); });
    }
    menu->addAction(tr("Reset the lanes"), view, &TimelineView::resetLanes);
    menu->addAction(tr("Show the whole run\tHome"), view, &TimelineView::showAll);
    menu->popup(event.globalPos());
}

void MouseControl::showHelp(const QHelpEvent& event)
{
    const LaneEntry* lane = event.x() < ScreenArea::headerWidth ? laneAt(event.pos()) : nullptr;
    const auto escaped = [](const std::string& text) { return QString::fromStdString(text).toHtmlEscaped(); };
    if (lane)
        QToolTip::showText(
            event.globalPos(),
            QStringLiteral("<b>%1</b> %2<br>%3").arg(escaped(lane->title), escaped(lane->detail), escaped(lane->help)),
            &m_view);
    else
        QToolTip::hideText();
}

} // namespace wg::ui
