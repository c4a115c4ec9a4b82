#include "ui/flame/flame_view.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

namespace wg::ui {
namespace {

constexpr int textMargin = 5;
constexpr int narrowestLabel = 26;

} // namespace

FlameView::FlameView()
{
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setAccessibleName("Flame graph");
    setFocusPolicy(Qt::StrongFocus);
    viewport()->setMouseTracking(true);
    verticalScrollBar()->setSingleStep(flameRowHeight);
}

void FlameView::setFlame(std::shared_ptr<const Flame> flame, Look look)
{
    m_zoom = m_flame ? flame->follow(m_flame->pathOf(m_zoom)) : 0;
    m_current = m_flame ? flame->follow(m_flame->pathOf(m_current)) : 0;
    m_flame = std::move(flame);
    m_look = std::move(look);
    m_highlight.clear();
    m_hovered.reset();
    layOut();
    Q_EMIT placeChanged();
}

void FlameView::clear()
{
    m_flame.reset();
    m_look = {};
    m_zoom = m_current = 0;
    layOut();
}

void FlameView::setHighlight(std::vector<bool> items)
{
    m_highlight = std::move(items);
    viewport()->update();
}

void FlameView::layOut()
{
    m_boxes = m_flame ? layOutFlame(*m_flame, m_zoom, viewport()->width()) : std::vector<FlameBox>();
    const int height = m_boxes.empty() ? 0 : qRound(m_boxes.back().rect.bottom());
    verticalScrollBar()->setPageStep(viewport()->height());
    verticalScrollBar()->setRange(0, std::max(0, height - viewport()->height()));
    viewport()->update();
}

const FlameBox* FlameView::boxAt(QPointF position) const
{
    position.ry() += verticalScrollBar()->value();
    const auto found = std::ranges::find_if(m_boxes, [&](const FlameBox& box) { return box.rect.contains(position); });
    return found == m_boxes.end() ? nullptr : &*found;
}

const FlameBox* FlameView::boxOf(std::uint32_t node) const
{
    const auto found = std::ranges::find(m_boxes, node, &FlameBox::node);
    return found == m_boxes.end() || found->role == FlameBox::Role::Rest ? nullptr : &*found;
}

void FlameView::setCurrent(std::uint32_t node)
{
    if (!m_flame)
        return;
    m_current = node;
    if (!boxOf(node)) {
        // The widest view in which it is still plain to see.
        constexpr double leastShare = 0.02;
        m_zoom = node;
        while (m_zoom != 0 && m_flame->share(node, m_flame->nodes[m_zoom].parent) >= leastShare)
            m_zoom = m_flame->nodes[m_zoom].parent;
        layOut();
    }
    const int top = static_cast<int>(m_flame->nodes[node].depth) * flameRowHeight;
    QScrollBar& bar = *verticalScrollBar();
    bar.setValue(std::min(top, std::max(bar.value(), top + flameRowHeight - viewport()->height())));
    viewport()->update();
    Q_EMIT placeChanged();
}

void FlameView::zoomTo(std::uint32_t node)
{
    m_zoom = node;
    layOut();
    if (!boxOf(m_current))
        m_current = node;
    Q_EMIT placeChanged();
}

/// By the least step that widens anything.
void FlameView::zoomTowards(std::uint32_t node)
{
    std::uint32_t target = m_zoom;
    for (; m_flame->nodes[node].depth > m_flame->nodes[m_zoom].depth; node = m_flame->nodes[node].parent)
        target = m_flame->share(node, m_zoom) < 0.9 ? node : target;
    zoomTo(target);
}

void FlameView::zoomOut()
{
    std::uint32_t target = m_zoom;
    while (target != 0 && m_flame->share(m_zoom, target) >= 0.9)
        target = m_flame->nodes[target].parent;
    zoomTo(m_flame->share(target) >= 0.9 ? 0 : target);
}

void FlameView::choose(std::uint32_t node)
{
    setCurrent(node);
    Q_EMIT nodeChosen(node);
}

void FlameView::hover(std::optional<std::uint32_t> node)
{
    if (std::exchange(m_hovered, node) != node)
        viewport()->update();
}

void FlameView::paintBox(QPainter& painter, const FlameBox& box) const
{
    const QRect rect(QPoint(qRound(box.rect.left()), qRound(box.rect.top())),
                     QPoint(qRound(box.rect.right()) - 2, qRound(box.rect.bottom()) - 2));
    if (box.role == FlameBox::Role::Rest) {
        if (rect.width() > 0)
            painter.fillRect(rect, theme().border);
        return;
    }
    const std::uint32_t item = m_flame->nodes[box.node].item;
    const bool faded = m_highlight.empty() ? box.role == FlameBox::Role::Ancestor : !m_highlight[item];
    QColor fill = mix(m_look.color(box.node), theme().surface, faded ? 0.72 : 0);
    if (!m_highlight.empty() && !faded)
        fill = theme().accent;
    if (m_hovered && m_flame->nodes[*m_hovered].item == item)
        fill = mix(fill, theme().text, 0.14);
    if (rect.width() < 6) {
        painter.fillRect(rect, fill);
    } else {
        painter.setPen(Qt::NoPen);
        painter.setBrush(fill);
        painter.drawRoundedRect(rect, 3, 3);
    }
    if (rect.width() < narrowestLabel)
        return;

    const QRect room = rect.adjusted(textMargin, 0, -textMargin / 2, 0);
    const QFontMetrics metrics = painter.fontMetrics();
    const QString label = toQt(printable(std::string_view(m_flame->items[item].label).substr(0, 512)));
    const QColor ink = faded ? theme().mutedText : textOn(fill);
    painter.setPen(ink);
    painter.drawText(room, Qt::AlignVCenter, metrics.elidedText(label, Qt::ElideRight, room.width()));
    const QString share = m_look.figure ? m_look.figure(box.node) : toQt(formatPercent(m_flame->share(box.node)));
    if (metrics.horizontalAdvance(label) + metrics.horizontalAdvance(share) + 3 * textMargin < room.width()) {
        painter.setPen(withAlpha(ink, 0.72));
        painter.drawText(room.adjusted(0, 0, -textMargin / 2, 0), Qt::AlignVCenter | Qt::AlignRight, share);
    }
}

void FlameView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme().surface);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(ui::font(Font::Small));
    const int top = verticalScrollBar()->value();
    painter.translate(0, -top);
    for (const FlameBox& box : m_boxes) {
        if (box.rect.bottom() > top && box.rect.top() < top + viewport()->height())
            paintBox(painter, box);
    }
    if (const FlameBox* box = boxOf(m_current); box && (m_current != 0 || hasFocus())) {
        painter.setPen(QPen(theme().text, hasFocus() ? 2 : 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(box->rect.adjusted(0.75, 0.75, -1.5, -1.5), 3, 3);
    }
}

bool FlameView::viewportEvent(QEvent* event)
{
    if (event->type() == QEvent::Leave)
        hover(std::nullopt);
    if (event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const FlameBox* box = boxAt(help->pos())) {
        QToolTip::showText(help->globalPos(),
                           box->role == FlameBox::Role::Rest
                               ? plainToolTip("Too narrow to draw one by one. Double-click to zoom in.")
                               : m_look.toolTip(box->node),
                           viewport(), box->rect.translated(0, -verticalScrollBar()->value()).toAlignedRect());
    } else {
        QToolTip::hideText();
    }
    return true;
}

void FlameView::resizeEvent(QResizeEvent* /*event*/)
{
    layOut();
}

void FlameView::mouseMoveEvent(QMouseEvent* event)
{
    const FlameBox* box = boxAt(event->position());
    hover(box && box->role != FlameBox::Role::Rest ? std::optional(box->node) : std::nullopt);
}

void FlameView::mousePressEvent(QMouseEvent* event)
{
    const FlameBox* box = boxAt(event->position());
    if (event->button() != Qt::LeftButton && event->button() != Qt::RightButton)
        event->ignore(); // The window takes the Back and Forward buttons.
    else if (box && box->role != FlameBox::Role::Rest)
        choose(box->node);
}

void FlameView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (event->button() != Qt::LeftButton || !m_flame)
        return mousePressEvent(event);
    const FlameBox* box = boxAt(event->position());
    if (!box)
        return zoomTo(0);
    const FlameBox clicked = *box;
    choose(clicked.node);
    if (clicked.role != FlameBox::Role::Rest)
        zoomTo(clicked.node);
}

void FlameView::wheelEvent(QWheelEvent* event)
{
    if (!m_flame || !event->modifiers().testFlag(Qt::ControlModifier))
        return QAbstractScrollArea::wheelEvent(event);
    m_wheelAngle += event->angleDelta().y(); // A touchpad sends small parts of a step.
    if (std::abs(m_wheelAngle) < QWheelEvent::DefaultDeltasPerStep)
        return;
    if (std::exchange(m_wheelAngle, 0) < 0)
        zoomOut();
    else if (const FlameBox* box = boxAt(event->position()))
        zoomTowards(box->node);
}

/// The next box in the current node's row, or the next sibling even if that is not drawn.
std::uint32_t FlameView::sibling(int step) const
{
    const FlameNode& node = m_flame->nodes[m_current];
    const std::vector<std::uint32_t>& siblings = m_flame->nodes[node.parent].children;
    const std::ptrdiff_t next = std::ranges::find(siblings, m_current) - siblings.begin() + step;
    if (m_current != 0 && next >= 0 && next < std::ssize(siblings))
        return siblings[static_cast<std::size_t>(next)];
    const FlameBox* box = boxOf(m_current);
    for (std::ptrdiff_t i = box ? box - m_boxes.data() + step : -1; i >= 0 && i < std::ssize(m_boxes); i += step) {
        const FlameBox& other = m_boxes[static_cast<std::size_t>(i)];
        if (m_flame->nodes[other.node].depth == node.depth && other.role == FlameBox::Role::Node)
            return other.node;
    }
    return m_current;
}

void FlameView::keyPressEvent(QKeyEvent* event)
{
    if (!m_flame || event->modifiers().testFlag(Qt::AltModifier))
        return event->ignore();
    const FlameNode& node = m_flame->nodes[m_current];
    if (event->matches(QKeySequence::Copy))
        return QGuiApplication::clipboard()->setText(toQt(m_flame->itemOf(m_current).label));
    switch (event->key()) {
    case Qt::Key_Up:
        return choose(node.parent);
    case Qt::Key_Down:
        return choose(node.children.empty() ? m_current : node.children.front());
    case Qt::Key_Left:
    case Qt::Key_Right:
        return choose(sibling(event->key() == Qt::Key_Left ? -1 : 1));
    case Qt::Key_Return:
    case Qt::Key_Enter:
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        return zoomTo(m_current);
    case Qt::Key_Backspace:
    case Qt::Key_Minus:
        return zoomOut();
    case Qt::Key_Escape:
    case Qt::Key_Home:
        return zoomTo(0);
    default:
        return QAbstractScrollArea::keyPressEvent(event);
    }
}

void FlameView::contextMenuEvent(QContextMenuEvent* event)
{
    if (!m_flame)
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    Q_EMIT menuOpening(menu);
    menu->addSeparator();
    const auto addCopy = [&](const QString& title, const std::string& text) {
        menu->addAction(title, this, [text] { QGuiApplication::clipboard()->setText(toQt(text)); });
    };
    addCopy("Copy Name", m_flame->itemOf(m_current).label);
    addCopy("Copy Path", join(m_flame->pathOf(m_current), "\n"));
    addImageActions(*menu, viewport(), "flame");
    menu->popup(event->globalPos());
}

} // namespace wg::ui
