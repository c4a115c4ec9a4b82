#pragma once

#include "ui/flame/flame_layout.h"

#include <QAbstractScrollArea>

#include <functional>
#include <memory>

class QMenu;

namespace wg::ui {

/// A flame graph with zoom, a current node, hover and keys. It knows nothing of runs: its owner gives the colours and
/// the tooltips, so it serves any tree of times.
class FlameView : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Look {
        std::function<QColor(std::uint32_t node)> color;
        std::function<QString(std::uint32_t node)> toolTip;
        std::function<QString(std::uint32_t node)> figure; ///< Beside the label; the node's share unless set.
    };

    FlameView();

    /// The zoom and the current node stay on the same paths, as far as the new flame has them.
    void setFlame(std::shared_ptr<const Flame> flame, Look look);
    void clear();

    /// Marks the nodes whose item is set here, and fades the rest. An empty list does neither.
    void setHighlight(std::vector<bool> items);

    std::uint32_t current() const { return m_current; }
    /// Zooms and scrolls as far as it takes to show the node.
    void setCurrent(std::uint32_t node);

    std::uint32_t zoom() const { return m_zoom; }
    void zoomTo(std::uint32_t node);

    /// In the viewport's coordinates, before scrolling.
    const std::vector<FlameBox>& boxes() const { return m_boxes; }

Q_SIGNALS:
    /// The user moved to a node, by mouse or keyboard.
    void nodeChosen(std::uint32_t node);
    /// The current node or the zoom, for any reason.
    void placeChanged();
    /// The context menu is about to open on the current node: add to it.
    void menuOpening(QMenu* menu);

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void layOut();
    void paintBox(QPainter& painter, const FlameBox& box) const;
    const FlameBox* boxAt(QPointF position) const;
    const FlameBox* boxOf(std::uint32_t node) const;
    std::uint32_t sibling(int step) const;
    void choose(std::uint32_t node);
    void zoomTowards(std::uint32_t node);
    void zoomOut();
    void hover(std::optional<std::uint32_t> node);

    std::shared_ptr<const Flame> m_flame;
    Look m_look;
    std::vector<bool> m_highlight;
    std::vector<FlameBox> m_boxes;
    std::uint32_t m_zoom = 0;
    std::uint32_t m_current = 0;
    std::optional<std::uint32_t> m_hovered;
    int m_wheelAngle = 0;
};

} // namespace wg::ui
