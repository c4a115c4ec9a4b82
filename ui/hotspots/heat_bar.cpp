#include "ui/hotspots/heat_bar.h"

#include "ui/kit/theme/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace wg::ui {
namespace {

constexpr int barWidth = 16;
constexpr int spotHeight = 3;
constexpr double shortestHandle = 18;

} // namespace

QColor heatColor(double heat)
{
    return withAlpha(mix(QColor(0xF0B429), QColor(0xE5402A), std::sqrt(heat)),
                     std::min(0.12 + 2.2 * std::sqrt(heat), 1.0));
}

HeatBar::HeatBar() : QScrollBar(Qt::Vertical)
{
    setAccessibleName("Heat strip");
}

void HeatBar::setSpots(std::vector<Spot> spots)
{
    m_spots = std::move(spots);
    update();
}

void HeatBar::setCurrentRow(int row)
{
    m_currentRow = row;
    update();
}

QSize HeatBar::sizeHint() const
{
    return {barWidth, 4 * barWidth};
}

double HeatBar::pixelsPerRow() const
{
    return static_cast<double>(height()) / std::max(maximum() + pageStep(), 1);
}

QRectF HeatBar::handle() const
{
    const double length = std::max(pageStep() * pixelsPerRow(), shortestHandle);
    const double top = (value() + pageStep() / 2.0) * pixelsPerRow() - length / 2;
    return {1.5, std::max(std::min(top, height() - length), 0.0) + 0.5, width() - 3.0, length - 1};
}

void HeatBar::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    painter.fillRect(0, 0, 1, height(), theme().grid);
    const auto bandOf = [&](int row) { return static_cast<int>((row + 0.5) * pixelsPerRow() / spotHeight); };
    std::vector<double> bands(height() / spotHeight + 1);
    for (const Spot& spot : m_spots) {
        double& band = bands[std::min<std::size_t>(bandOf(spot.row), bands.size() - 1)];
        band = std::max(band, spot.heat);
    }
    for (int i = 0; i < std::ssize(bands); ++i) {
        if (bands[i] > 0)
            painter.fillRect(4, i * spotHeight, width() - 8, spotHeight, heatColor(bands[i]));
    }
    if (m_currentRow >= 0)
        painter.fillRect(1, bandOf(m_currentRow) * spotHeight, 3, spotHeight, theme().accent);
    if (maximum() == 0)
        return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(withAlpha(theme().mutedText, 0.55));
    painter.setBrush(withAlpha(theme().mutedText, isSliderDown() ? 0.22 : 0.1));
    painter.drawRoundedRect(handle(), 3, 3);
}

void HeatBar::mousePressEvent(QMouseEvent* event)
{
    if (event->button() != Qt::LeftButton)
        return;
    // A click on a spot goes straight there, where a plain scroll bar would move by a page.
    const double y = event->position().y();
    const bool onHandle = y >= handle().top() && y <= handle().bottom();
    // In a long listing a pixel is more than a page, so the click is drawn to the hottest row near it.
    const Spot* aimedAt = nullptr;
    for (const Spot& spot : m_spots) {
        if (std::abs((spot.row + 0.5) * pixelsPerRow() - y) <= spotHeight && (!aimedAt || spot.heat > aimedAt->heat))
            aimedAt = &spot;
    }
    const double pointedRow = y / pixelsPerRow();
    const double firstRow = (aimedAt ? aimedAt->row : pointedRow) - pageStep() / 2.0;
    m_grabbedRow = pointedRow - (onHandle ? value() : firstRow);
    setSliderDown(true);
    mouseMoveEvent(event);
}

void HeatBar::mouseMoveEvent(QMouseEvent* event)
{
    if (isSliderDown())
        setValue(static_cast<int>(std::lround(event->position().y() / pixelsPerRow() - m_grabbedRow)));
}

void HeatBar::mouseReleaseEvent(QMouseEvent*)
{
    setSliderDown(false);
    update();
}

} // namespace wg::ui
