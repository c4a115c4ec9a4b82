#include "ui/ranks/heat_map.h"

#include "core/base/units.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <bit>
#include <cmath>

namespace wg::ui {
namespace {

constexpr int labelWidth = 84;
constexpr int axisHeight = 22;
constexpr int tallestRow = 26;
constexpr int thinnestRow = 3; ///< So that one rank among thousands can be seen.
constexpr double smallestSpacedCell = 6;
constexpr int scaleWidth = 90;

/// The cells from the first to past the last that a run of pixels covers, of `count` over `length` pixels.
std::pair<std::size_t, std::size_t> cellsUnder(int first, int last, int length, std::size_t count)
{
    const auto at = [&](int pixel) {
        return static_cast<std::size_t>(std::clamp(pixel, 0, length)) * count / static_cast<std::size_t>(length);
    };
    const std::size_t begin = std::min(at(first), count - 1);
    return {begin, std::max(at(last + 1), begin + 1)};
}

} // namespace

HeatMap::HeatMap(std::function<void(std::size_t, TimeRange)> chosen) : m_chosen(std::move(chosen))
{
    setObjectName("heat-map");
    setAccessibleName("Ranks by steps");
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::PointingHandCursor);
}

void HeatMap::setMap(std::shared_ptr<const RankSteps> map, std::shared_ptr<const RankTable> ranks)
{
    constexpr int mostRowsWhole = 7;
    m_map = std::move(map);
    m_ranks = std::move(ranks);
    m_current.reset();
    setFixedHeight(axisHeight +
                   tallestRow * static_cast<int>(std::min<std::size_t>(m_map ? m_map->ranks : 0, mostRowsWhole)));
    setValue(m_value);
}

void HeatMap::setValue(Value value)
{
    // The scale ends at a round share. It is at least a tenth, so that an even job looks even.
    constexpr double tenths = 10;
    m_value = value;
    double most = 0;
    for (std::size_t i = 0; !isEmpty() && i < m_map->cells.size(); ++i)
        most = std::max(most, shareAt({i / m_map->columns.size(), i % m_map->columns.size()}));
    m_fullShare = std::clamp(std::ceil(most * tenths), 1.0, tenths) / tenths;
    m_cells = {};
    update();
}

QRect HeatMap::plot() const
{
    return {labelWidth, 0, std::max(width() - labelWidth, 1), std::max(height() - axisHeight, 1)};
}

QRectF HeatMap::rectOf(std::size_t rank, std::size_t column) const
{
    const QSizeF cell(plot().width() / static_cast<double>(m_map->columns.size()),
                      plot().height() / static_cast<double>(m_map->ranks));
    return {QPointF(labelWidth + cell.width() * static_cast<double>(column), cell.height() * static_cast<double>(rank)),
            cell};
}

double HeatMap::shareAt(Place place) const
{
    return m_map->at(place.rank, place.column).*m_value /
           static_cast<double>(std::max<DurationNs>(m_map->columns[place.column].length(), 1));
}

HeatMap::Place HeatMap::largestOf(Place first, Place end) const
{
    Place largest = first;
    double most = 0;
    for (std::size_t rank = first.rank; rank < end.rank; ++rank) {
        for (std::size_t column = first.column; column < end.column; ++column) {
            if (const double share = shareAt({rank, column}); share > most) {
                largest = {rank, column};
                most = share;
            }
        }
    }
    return largest;
}

HeatMap::Place HeatMap::placeAt(QPoint point) const
{
    const int reach = rectOf(0, 0).height() < thinnestRow ? thinnestRow : 0;
    const auto [firstRank, endRank] = cellsUnder(point.y() - reach, point.y() + reach, plot().height(), m_map->ranks);
    const auto [firstColumn, endColumn] =
        cellsUnder(point.x() - labelWidth, point.x() - labelWidth, plot().width(), m_map->columns.size());
    return largestOf({firstRank, firstColumn}, {endRank, endColumn});
}

QColor HeatMap::colorOf(double share) const
{
    return mix(theme().raised, m_value == &RankSteps::Cell::causedNs ? theme().error : theme().accent,
               std::min(share / m_fullShare, 1.0));
}

QString HeatMap::nameOf(std::size_t column) const
{
    return m_map->stepsInColumn == 0 ? durationText(m_map->columns[column].begin)
                                     : "step " + toQt(formatCount(column * m_map->stepsInColumn));
}

void HeatMap::paintCells(QPainter& painter)
{
    const QRect area = plot();
    const QSize size(static_cast<int>(std::min<std::size_t>(m_map->columns.size(), area.width())),
                     static_cast<int>(std::min<std::size_t>(m_map->ranks, std::max(area.height() / thinnestRow, 1))));
    if (m_cells.size() != size || m_cellsSurface != theme().raised) {
        m_cells = QImage(size, QImage::Format_RGB32);
        m_cellsSurface = theme().raised;
        for (int y = 0; y < size.height(); ++y) {
            const auto [firstRank, endRank] = cellsUnder(y, y, size.height(), m_map->ranks);
            for (int x = 0; x < size.width(); ++x) {
                const auto [firstColumn, endColumn] = cellsUnder(x, x, size.width(), m_map->columns.size());
                m_cells.setPixelColor(x, y,
                                      colorOf(shareAt(largestOf({firstRank, firstColumn}, {endRank, endColumn}))));
            }
        }
    }
    painter.drawImage(area, m_cells);
    const QRectF cell = rectOf(0, 0);
    for (std::size_t rank = 1; cell.height() >= smallestSpacedCell && rank < m_map->ranks; ++rank)
        painter.fillRect(QRect(area.left(), qRound(rectOf(rank, 0).top()) - 1, area.width(), 2), theme().surface);
    for (std::size_t column = 1; cell.width() >= smallestSpacedCell && column < m_map->columns.size(); ++column)
        painter.fillRect(QRect(qRound(rectOf(0, column).left()), 0, 1, area.height()), theme().surface);
}

void HeatMap::paintAxes(QPainter& painter) const
{
    painter.setFont(ui::font(Font::Small));
    const int lineHeight = painter.fontMetrics().height() + 2;
    std::vector<QRectF> taken;
    const auto label = [&](std::size_t rank, const QColor& color) {
        QRectF rect(0, rectOf(rank, 0).center().y() - lineHeight / 2.0, labelWidth - spacing::small - 2, lineHeight);
        rect.moveTop(std::clamp<double>(rect.top(), 0, std::max(plot().height() - lineHeight, 0)));
        if (std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(rect); }))
            return;
        taken.push_back(rect);
        painter.setPen(color);
        painter.drawText(
            rect, Qt::AlignRight | Qt::AlignVCenter,
            painter.fontMetrics().elidedText(toQt(m_ranks->rows[rank].label), Qt::ElideRight, qRound(rect.width())));
    };
    if (m_ranks->straggler())
        label(m_ranks->verdict.rank, theme().error);
    const std::size_t stride = std::bit_ceil(static_cast<std::size_t>(std::ceil(lineHeight / rectOf(0, 0).height())));
    for (std::size_t rank = 0; rank < m_map->ranks; rank += stride)
        label(rank, theme().mutedText);

    painter.setPen(theme().mutedText);
    const int top = plot().bottom() + spacing::small;
    const QString scaleEnd =
        toQt(formatPercent(m_fullShare)) + (m_map->stepsInColumn != 0 ? " of a step" : " of the time");
    const QRect scale(width() - painter.fontMetrics().horizontalAdvance(scaleEnd) - scaleWidth - spacing::small,
                      top + 4, scaleWidth, 8);
    QLinearGradient gradient(scale.topLeft(), scale.topRight());
    gradient.setStops({{0, colorOf(0)}, {1, colorOf(m_fullShare)}});
    painter.fillRect(scale, gradient);
    painter.drawText(QRect(0, top, scale.left() - spacing::small, lineHeight), Qt::AlignRight, "0");
    painter.drawText(QRect(0, top, width(), lineHeight), Qt::AlignRight, scaleEnd);
    constexpr double labelRoom = 90;
    const auto every = static_cast<std::size_t>(std::ceil(labelRoom / rectOf(0, 0).width() / 5)) * 5;
    for (std::size_t column = 0; column < m_map->columns.size() && rectOf(0, column).left() + labelRoom < scale.left();
         column += every)
        painter.drawText(QRectF(rectOf(0, column).left(), top, labelRoom, lineHeight), nameOf(column));
}

void HeatMap::paintEvent(QPaintEvent*)
{
    if (isEmpty())
        return;
    QPainter painter(this);
    paintCells(painter);
    paintAxes(painter);
    if (m_current && hasFocus()) {
        painter.setPen(QPen(theme().text, 2));
        painter.drawRect(rectOf(m_current->rank, m_current->column));
    }
}

bool HeatMap::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip || isEmpty())
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const Place place = placeAt(help->pos());
    const RankSteps::Cell& cell = m_map->at(place.rank, place.column);
    QToolTip::showText(help->globalPos(),
                       plainToolTip(QString("Holds the others up for %1, and waits for %2, in %3.")
                                        .arg(durationText(static_cast<double>(cell.causedNs)),
                                             durationText(static_cast<double>(cell.waitedNs)),
                                             durationText(m_map->columns[place.column].length())),
                                    toQt(m_ranks->rows[place.rank].label) + ", " +
                                        (m_map->stepsInColumn == 1 ? "" : "from ") + nameOf(place.column)),
                       this);
    return true;
}

void HeatMap::mousePressEvent(QMouseEvent* event)
{
    if (isEmpty() || event->button() != Qt::LeftButton || event->pos().y() > plot().bottom())
        return;
    m_current = placeAt(event->pos());
    m_chosen(m_current->rank, m_map->columns[m_current->column]);
}

void HeatMap::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    if (isEmpty() || (key != Qt::Key_Return && (key < Qt::Key_Left || key > Qt::Key_Down)))
        return QWidget::keyPressEvent(event);
    Place place = m_current.value_or(Place());
    const auto move = [&](std::size_t& at, int back, int forward, std::size_t count) {
        at = key == back ? std::max<std::size_t>(at, 1) - 1 : std::min(at + (key == forward ? 1 : 0), count - 1);
    };
    move(place.rank, Qt::Key_Up, Qt::Key_Down, m_map->ranks);
    move(place.column, Qt::Key_Left, Qt::Key_Right, m_map->columns.size());
    m_current = place;
    update();
    if (key == Qt::Key_Return)
        m_chosen(place.rank, m_map->columns[place.column]);
}

} // namespace wg::ui
