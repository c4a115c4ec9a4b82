#include "ui/timeline/input/key_control.h"

#include <QKeyEvent>

namespace wg::ui {
namespace {

constexpr int frameMs = 16;
constexpr double tapSeconds = 0.05;
constexpr double longestGlideSeconds = 0.1;
constexpr double zoomPerSecond = 40;
constexpr double widthsPerSecond = 1.1;

} // namespace

KeyControl::KeyControl(TimelineView& view) : QObject(&view), m_view(view)
{
    m_timer.setInterval(frameMs);
    m_timer.setTimerType(Qt::PreciseTimer);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        glide(m_held, std::min(static_cast<double>(m_sinceGlide.restart()) / 1000, longestGlideSeconds));
    });
}

bool KeyControl::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (event->type() == QEvent::KeyPress)
        return m_view.scene().run() && press(*static_cast<QKeyEvent*>(event));
    if (event->type() == QEvent::KeyRelease && !static_cast<QKeyEvent*>(event)->isAutoRepeat())
        m_held.erase(static_cast<QKeyEvent*>(event)->key());
    else if (event->type() == QEvent::FocusOut)
        m_held.clear();
    if (m_held.empty())
        m_timer.stop();
    return false;
}

void KeyControl::glide(const std::set<int>& keys, double seconds)
{
    const auto axis = [&](Qt::Key less, Qt::Key more) {
        return (keys.contains(more) ? seconds : 0) - (keys.contains(less) ? seconds : 0);
    };
    // Zooming closes in on the pointer, or else on what is picked.
    const ScreenArea area = m_view.area();
    const double x = m_view.pointer().position ? m_view.pointer().position->x()
                     : m_view.picked()         ? area.x(m_view.picked()->range().begin)
                                               : -1;
    const double anchor = (x - ScreenArea::headerWidth) / area.plot().width();
    m_view.setViewport(
        area.view.zoomed(std::pow(zoomPerSecond, axis(Qt::Key_W, Qt::Key_S)), anchor >= 0 && anchor <= 1 ? anchor : 0.5)
            .panned(widthsPerSecond * axis(Qt::Key_A, Qt::Key_D)));
}

bool KeyControl::press(const QKeyEvent& event)
{
    if (pressOnLane(event))
        return true;
    if (event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::AltModifier | Qt::MetaModifier))
        return false;
    switch (event.key()) {
    case Qt::Key_W:
    case Qt::Key_A:
    case Qt::Key_S:
    case Qt::Key_D:
        if (m_held.insert(event.key()).second) {
            glide({event.key()}, tapSeconds);
            m_sinceGlide.start();
            m_timer.start();
        }
        break;
    case Qt::Key_Plus:
    case Qt::Key_Equal:
    case Qt::Key_Minus:
        glide({event.key() == Qt::Key_Minus ? Qt::Key_S : Qt::Key_W}, 3 * tapSeconds);
        break;
    case Qt::Key_Left:
    case Qt::Key_Right:
        stepEvent(event.key() == Qt::Key_Left ? Direction::Backward : Direction::Forward);
        break;
    case Qt::Key_PageUp:
    case Qt::Key_PageDown:
        m_view.scrollBy(m_view.height() * (event.key() == Qt::Key_PageUp ? -3 : 3) / 4);
        break;
    case Qt::Key_Home:
        m_view.showAll();
        break;
    case Qt::Key_L:
    case Qt::Key_End:
        m_view.setFollowing(true);
        break;
    case Qt::Key_F:
        m_view.zoomToSelection();
        break;
    case Qt::Key_G:
        m_view.followLink();
        break;
    case Qt::Key_M:
        m_view.chooseRange(m_view.picked() ? m_view.picked()->range() : m_view.viewport().range());
        break;
    case Qt::Key_Escape:
        if (m_view.picked())
            m_view.pick(std::nullopt);
        else
            m_view.chooseRange(std::nullopt);
        break;
    default:
        return false;
    }
    return true;
}

bool KeyControl::pressOnLane(const QKeyEvent& event)
{
    if (event.key() == Qt::Key_Up || event.key() == Qt::Key_Down) {
        stepLane(event.key() == Qt::Key_Up ? -1 : 1, event.modifiers().testFlag(Qt::ControlModifier));
        return true;
    }
    const LaneEntry* lane = m_view.currentLane();
    if (!lane || event.modifiers() != Qt::NoModifier)
        return false;
    if (event.key() == Qt::Key_Space)
        m_view.toggleFolded(lane->key);
    else if (event.key() == Qt::Key_P)
        m_view.togglePinned(lane->key);
    return event.key() == Qt::Key_Space || event.key() == Qt::Key_P;
}

void KeyControl::stepLane(int step, bool carry)
{
    const LaneLayout& layout = m_view.scene().layout();
    const LaneEntry* lane = m_view.currentLane();
    if (lane && carry) {
        const LaneKey key = lane->key;
        const std::vector<LaneKey> siblings = layout.childrenOf(lane->parent);
        const std::ptrdiff_t target = std::find(siblings.begin(), siblings.end(), key) - siblings.begin() + step;
        if (target >= 0 && target < std::ssize(siblings))
            m_view.moveLane(key, siblings[static_cast<std::size_t>(target)]);
        m_view.setCurrentLane(key);
    } else if (const LaneEntry* next = layout.at(!lane ? 0 : step < 0 ? lane->top - 1 : lane->top + lane->height)) {
        m_view.setCurrentLane(next->key);
    }
}

void KeyControl::stepEvent(Direction direction)
{
    const LaneEntry* lane = m_view.currentLane();
    if (!lane || lane->key.isGroup() || lane->rows.empty())
        m_view.setViewport(m_view.viewport().panned(direction == Direction::Forward ? 0.1 : -0.1));
    else if (const auto next = pickBeside(*lane, m_view.picked(), m_view.viewport().range(), direction))
        m_view.reveal(*next);
}

} // namespace wg::ui
