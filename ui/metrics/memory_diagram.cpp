#include "ui/metrics/memory_diagram.h"

#include "core/base/units.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/saving.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace wg::ui {
namespace {

constexpr int footnoteHeight = 18;
constexpr int sharedHeight = 36;
constexpr int sharedGap = 6;
constexpr double tallestUnit = 150;

QString bytesText(std::optional<double> bytes)
{
    return toQt(formatBytes(bytes.value_or(NAN)));
}

} // namespace

MemoryDiagram::MemoryDiagram()
{
    setObjectName("memory");
    setAccessibleName("Memory hierarchy");
    setMinimumHeight(130);
    offerImageMenu(this, "memory");
}

void MemoryDiagram::setMemory(const MemoryHierarchy& memory)
{
    m_units = {{"Kernel", {}, {}, "The loads and stores of one launch."},
               {"L1", percentText(memory.l1HitRate.value_or(NAN)), "hits",
                "The cache of each SM, and the share of the sectors asked for that it held."},
               {"L2", percentText(memory.l2HitRate.value_or(NAN)), "hits",
                "The cache that all SMs share, and the share of the sectors asked for that it held."},
               {"DRAM", {}, {}, "The GPU's own memory."}};
    m_links = {{memory.globalLoad, memory.globalStore, "Global loads and stores, in whole 32-byte sectors."},
               {memory.l2Read, memory.l2Write, "What L1 read from L2, and wrote to it."},
               {memory.dramRead, memory.dramWrite, "What L2 read from device memory, and wrote to it."}};
    m_mostBytes = 0;
    QStringList spoken;
    for (std::size_t i = 0; const Link& link : m_links) {
        m_mostBytes = std::max({m_mostBytes, link.read.value_or(0), link.written.value_or(0)});
        spoken
            << QString("%1: %2 read, %3 written").arg(m_units[++i].name, bytesText(link.read), bytesText(link.written));
    }
    QStringList notes;
    m_shared.reset();
    if (memory.sharedWavefronts > 0) {
        const QString wavefronts = toQt(formatNumber(*memory.sharedWavefronts));
        m_shared = {
            "Shared", wavefronts + " wavefronts",
            percentText(memory.sharedConflictShare.value_or(NAN)) + " from bank conflicts",
            "Shared memory serves one wavefront in a cycle. An access whose threads meet in a bank takes several."};
        spoken << "Shared memory: " + m_shared->figure + ", " + m_shared->caption;
    }
    if (memory.localLoad > 0 || memory.localStore > 0)
        notes << QString("Local memory: %1 read, %2 written")
                     .arg(bytesText(memory.localLoad), bytesText(memory.localStore));
    m_footnote = notes.join('\n');
    setAccessibleDescription((spoken + notes).join('\n'));
    update();
}

QRectF MemoryDiagram::unitRect(std::size_t index) const
{
    const double unitWidth = std::clamp(width() / 7.5, 44.0, 84.0);
    const double room =
        height() - (m_footnote.isEmpty() ? 0 : footnoteHeight) - (m_shared ? sharedHeight + sharedGap : 0);
    const double unitHeight = std::min(room, tallestUnit);
    const double below = index == 0 && m_shared ? sharedHeight + sharedGap : 0;
    return {static_cast<double>(index) * (width() - unitWidth) / 3, (room - unitHeight) / 2, unitWidth,
            unitHeight + below};
}

QRectF MemoryDiagram::sharedRect() const
{
    const QRectF cache = unitRect(1);
    return {cache.left(), cache.bottom() + sharedGap, cache.width(), sharedHeight};
}

QRectF MemoryDiagram::linkRect(std::size_t index) const
{
    return {unitRect(index).topRight(), unitRect(index + 1).bottomLeft()};
}

bool MemoryDiagram::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto& help = *static_cast<QHelpEvent*>(event);
    if (m_shared && help.y() >= sharedRect().top() && help.y() <= sharedRect().bottom())
        QToolTip::showText(help.globalPos(), plainToolTip(m_shared->meaning), this);
    for (std::size_t i = 0; i < m_units.size(); ++i) {
        if (unitRect(i).contains(help.pos()))
            QToolTip::showText(help.globalPos(), plainToolTip(m_units[i].meaning), this, unitRect(i).toRect());
        else if (i < m_links.size() && linkRect(i).contains(help.pos()))
            QToolTip::showText(help.globalPos(), plainToolTip(m_links[i].meaning), this, linkRect(i).toRect());
    }
    return true;
}

void MemoryDiagram::paintFlow(QPainter& painter, const QRectF& area, std::optional<double> bytes, bool read) const
{
    const double half = bytes > 0 ? 1 + 6 * std::sqrt(std::min(*bytes / m_mostBytes, 1.0)) : 0.5;
    const double y = area.center().y() + (read ? -14 : 14);
    const double tail = read ? area.right() - 5 : area.left() + 5;
    const double tip = read ? area.left() + 4 : area.right() - 4;
    const double neck = tip + (read ? 9 : -9);
    painter.setPen(Qt::NoPen);
    painter.setBrush(!(bytes > 0) ? theme().idle : read ? theme().kernels : theme().copies);
    painter.drawPolygon(QPolygonF({{tail, y - half},
                                   {neck, y - half},
                                   {neck, y - half - 3.5},
                                   {tip, y},
                                   {neck, y + half + 3.5},
                                   {neck, y + half},
                                   {tail, y + half}}));
    const auto write = [&](double distance, const QString& text, const QColor& color) {
        painter.setPen(color);
        painter.drawText(QRectF(area.left(), y + (read ? -distance : distance) - 8, area.width(), 16), Qt::AlignCenter,
                         text);
    };
    painter.setFont(ui::font(Font::Small));
    write(20, bytesText(bytes), theme().text);
    if (area.height() > 108)
        write(35, read ? "read" : "written", theme().mutedText);
}

void MemoryDiagram::paintShared(QPainter& painter, const Unit& shared) const
{
    const QRectF box = sharedRect().adjusted(0.5, 0.5, -0.5, -0.5);
    painter.setPen(QPen(theme().mutedText, 2));
    painter.drawLine(QPointF(unitRect(0).right() + 5, box.center().y()), QPointF(box.left() - 5, box.center().y()));
    painter.setPen(theme().border);
    painter.setBrush(theme().raised);
    painter.drawRoundedRect(box, 7, 7);
    painter.setPen(theme().text);
    painter.setFont(ui::font(Font::Strong));
    painter.drawText(box, Qt::AlignCenter, shared.name);
    painter.setFont(ui::font(Font::Small));
    painter.drawText(QRectF(box.right() + 8, box.top(), width() - box.right(), box.height()), Qt::AlignVCenter,
                     shared.figure + '\n' + shared.caption);
}

void MemoryDiagram::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    for (std::size_t i = 0; i < m_units.size(); ++i) {
        const Unit& unit = m_units[i];
        const QRectF box = unitRect(i).adjusted(0.5, 0.5, -0.5, -0.5);
        painter.setPen(theme().border);
        painter.setBrush(theme().raised);
        painter.drawRoundedRect(box, 7, 7);
        painter.setPen(theme().text);
        painter.setFont(ui::font(Font::Strong));
        painter.drawText(box.translated(0, unit.figure.isEmpty() ? 0 : -20), Qt::AlignCenter, unit.name);
        painter.setFont(font());
        painter.drawText(box.translated(0, 4), Qt::AlignCenter, unit.figure);
        painter.setPen(theme().mutedText);
        painter.setFont(ui::font(Font::Small));
        painter.drawText(box.translated(0, 20), Qt::AlignCenter, unit.caption);
    }
    for (std::size_t i = 0; i < m_links.size(); ++i) {
        paintFlow(painter, linkRect(i), m_links[i].read, true);
        paintFlow(painter, linkRect(i), m_links[i].written, false);
    }
    if (m_shared)
        paintShared(painter, *m_shared);
    painter.setPen(theme().mutedText);
    painter.drawText(rect(), Qt::AlignBottom, m_footnote);
}

} // namespace wg::ui
