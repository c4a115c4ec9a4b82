#include "ui/timeline/overview_strip.h"

#include "core/base/units.h"

#include <QMouseEvent>
#include <QPainter>

#include <numeric>

namespace wg::ui {
namespace {

constexpr int stripHeight = 38;
constexpr int matchHeight = 5;
constexpr int gripWidth = 5;
constexpr int minWindowWidth = 3;

/// The values of the parts of `range` that `during` touches.
template <class Value>
std::span<const Value> partsIn(const std::vector<Value>& values, TimeRange range, TimeRange during)
{
    if (values.empty() || !range.overlaps(during))
        return {};
    const TimeColumns grid = TimeColumns::over(range, static_cast<int>(values.size()));
    const auto index = [&](TimeNs time) {
        return static_cast<std::size_t>(std::clamp(grid.position(time), 0.0, grid.count - 1.0));
    };
    return std::span(values).subspan(index(during.begin), index(during.end) - index(during.begin) + 1);
}

} // namespace

OverviewStrip::OverviewStrip(TimelineView& view) : m_view(view)
{
    setFixedHeight(stripHeight);
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleName(tr("Overview of the run"));
    setToolTip(tr("The whole run. The height is the share of time in which the GPUs had work."));
    connect(&view, &TimelineView::viewChanged, this, qOverload<>(&QWidget::update));
}

void OverviewStrip::setActivity(Activity activity)
{
    m_activity = std::move(activity);
    update();
}

void OverviewStrip::setMatches(MatchProfile matches)
{
    m_matches = std::move(matches);
    update();
}

ScreenArea OverviewStrip::whole() const
{
    ScreenArea area = m_view.area();
    area.view = Viewport::of(m_view.scene().run() ? m_view.scene().run()->span : TimeRange{});
    return area;
}

QRect OverviewStrip::window() const
{
    const ScreenArea area = whole();
    const auto x = [&](TimeNs time) {
        return std::clamp(static_cast<int>(std::lround(area.x(time))), ScreenArea::headerWidth,
                          std::max(area.size.width(), ScreenArea::headerWidth));
    };
    const TimeRange shown = m_view.viewport().range();
    return {x(shown.begin), 0, std::max(x(shown.end) - x(shown.begin), minWindowWidth), height() - 1};
}

void OverviewStrip::paintActivity(const ScreenArea& area)
{
    const auto pixels = [&](int logical) { return static_cast<int>(std::lround(logical * area.scale)); };
    const QRect rect(pixels(ScreenArea::headerWidth), pixels(2), pixels(area.plot().width()), pixels(height() - 3));
    const TimeColumns columns = area.view.columns(rect.width());
    const QRgb busy = mix(theme().surface, theme().kernels, 0.75).rgb();
    const int chartHeight = rect.height() - pixels(matchHeight + 1);
    m_strip.clear(rect.width());
    for (int x = 0; x < rect.width(); ++x) {
        const TimeRange during{columns.timeAt(x), columns.timeAt(x + 1)};
        const auto shares = partsIn(m_activity.busy, m_activity.range, during);
        const auto starts = partsIn(m_matches.starts, m_matches.range, during);
        const float share =
            shares.empty() ? 0 : std::reduce(shares.begin(), shares.end()) / static_cast<float>(shares.size());
        m_strip.above[x] = std::reduce(starts.begin(), starts.end()) > 0 ? theme().warning.rgb() : 0;
        m_strip.below[x] = busy;
        m_strip.bandTop[x] = pixels(matchHeight);
        m_strip.bandBottom[x] = rect.height() - static_cast<int>(std::ceil(share * static_cast<float>(chartHeight)));
    }
    m_raster.paint(m_strip, rect);

    const QRect label(pixels(8), pixels(3), pixels(ScreenArea::headerWidth - 16), pixels(16));
    const std::string length = formatDuration(static_cast<double>(m_view.scene().run()->span.length()));
    m_raster.text(label, "Whole run", Font::Small, theme().mutedText.rgb());
    m_raster.text(label, length, Font::Small, theme().text.rgb(), Qt::AlignRight);
    m_raster.text(label.translated(0, pixels(15)), "In view", Font::Small, theme().mutedText.rgb());
    m_raster.text(label.translated(0, pixels(15)), formatDuration(m_view.viewport().lengthNs), Font::Small,
                  theme().text.rgb(), Qt::AlignRight);
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/)
{
    const ScreenArea area = whole();
    m_raster.resize(size() * area.scale + QSize(1, 1), area.scale);
    m_raster.fill(m_raster.image().rect(), theme().surface.rgb());
    if (m_view.scene().run())
        paintActivity(area);
    QPainter painter(this);
    painter.drawImage(0, 0, m_raster.image());
    const QRect shown = window();
    const QColor veil = withAlpha(theme().raised, 0.62);
    painter.fillRect(ScreenArea::headerWidth, 0, shown.left() - ScreenArea::headerWidth, height(), veil);
    painter.fillRect(shown.right() + 1, 0, area.size.width() - shown.right() - 1, height(), veil);
    painter.fillRect(0, 0, width(), 1, theme().border);
    painter.fillRect(0, height() - 1, width(), 1, theme().border);
    painter.fillRect(ScreenArea::headerWidth - 1, 0, 1, height(), theme().border);
    painter.setPen(theme().accent);
    painter.drawRect(shown.adjusted(0, 0, -1, 0));
    for (const int x : {shown.left(), shown.right()})
        painter.fillRect(x - 1, height() / 2 - 7, 3, 14, theme().accent);
}

OverviewStrip::Grip OverviewStrip::gripAt(double x) const
{
    const QRect shown = window();
    if (x < shown.left() - gripWidth || x > shown.right() + gripWidth)
        return Grip::Outside;
    if (shown.width() < 3 * gripWidth)
        return Grip::Inside;
    if (x < shown.left() + gripWidth)
        return Grip::Left;
    if (x > shown.right() - gripWidth)
        return Grip::Right;
    // A view of the whole run has nowhere to move to.
    return shown.width() >= whole().plot().width() ? Grip::Outside : Grip::Inside;
}

void OverviewStrip::mousePressEvent(QMouseEvent* event)
{
    m_pressedX = event->position().x();
    m_pressedView = m_view.viewport();
    m_grip = gripAt(m_pressedX);
    m_dragged = false;
    m_view.setFocus(Qt::MouseFocusReason);
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event)
{
    const double x = event->position().x();
    if (!event->buttons().testFlag(Qt::LeftButton)) {
        const Grip grip = gripAt(x);
        setCursor(grip == Grip::Outside  ? Qt::ArrowCursor
                  : grip == Grip::Inside ? Qt::OpenHandCursor
                                         : Qt::SizeHorCursor);
        return;
    }
    m_dragged = m_dragged || std::abs(x - m_pressedX) > 2;
    if (!m_dragged)
        return;
    const ScreenArea area = whole();
    const TimeNs time = area.timeAt(x);
    const TimeNs pressed = area.timeAt(m_pressedX);
    const TimeRange before = m_pressedView.range();
    const TimeNs fixed = m_grip == Grip::Left ? before.end : m_grip == Grip::Right ? before.begin : pressed;
    if (m_grip == Grip::Inside)
        m_view.setViewport({m_pressedView.beginNs + static_cast<double>(time - pressed), m_pressedView.lengthNs});
    else if (time != fixed)
        m_view.setViewport(Viewport::of({std::min(fixed, time), std::max(fixed, time)}));
}

void OverviewStrip::mouseReleaseEvent(QMouseEvent* event)
{
    if (m_dragged || event->button() != Qt::LeftButton || m_pressedX < ScreenArea::headerWidth)
        return;
    const double length = m_view.viewport().lengthNs;
    m_view.setViewport({static_cast<double>(whole().timeAt(m_pressedX)) - length / 2, length});
}

void OverviewStrip::mouseDoubleClickEvent(QMouseEvent* /*event*/)
{
    m_view.showAll();
}

} // namespace wg::ui
