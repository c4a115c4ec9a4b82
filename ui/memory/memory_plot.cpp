#include "ui/memory/memory_plot.h"

#include "core/base/units.h"
#include "ui/kit/theme/text.h"

#include <numeric>

namespace wg::ui {
namespace {

constexpr std::int64_t columnCount = 500;

/// Each column's value holds until the next.
QList<QPointF> stepsOf(const std::vector<MemoryPoint>& columns, TimeRange range, const auto& valueOf)
{
    QList<QPointF> points;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto value = static_cast<double>(valueOf(columns[i]));
        const auto endNs = static_cast<double>(i + 1 < columns.size() ? columns[i + 1].timeNs : range.end);
        if (!points.isEmpty() && points.back().y() == value)
            points.back().setX(endNs);
        else
            points << QPointF(static_cast<double>(columns[i].timeNs), value) << QPointF(endNs, value);
    }
    return points;
}

QString describeColumn(const MemoryPoint& point)
{
    QString text = bytesText(point.allocatedBytes) + " allocated";
    for (std::size_t i = 0; i < memoryCategoryCount; ++i) {
        if (point.bytes.at(i) > 0)
            text += '\n' + memoryCaption(static_cast<MemoryCategory>(i)) + ": " + bytesText(point.bytes.at(i));
    }
    if (point.unusedBytes() > 0)
        text += "\nReserved but unused: " + bytesText(point.unusedBytes());
    return text + "\nClick for the owners at this moment, or drag to choose a range.";
}

} // namespace

QString bytesText(std::int64_t bytes)
{
    return toQt(formatBytes(bytes));
}

QColor memoryColor(MemoryCategory category)
{
    constexpr std::array<std::size_t, memoryCategoryCount - 1> series{0, 1, 2, 4, 3};
    return category == MemoryCategory::Unknown ? mix(theme().mutedText, theme().surface, 0.45)
                                               : seriesColor(series.at(static_cast<std::size_t>(category)));
}

QColor unusedMemoryColor()
{
    return mix(theme().warning, theme().surface, 0.8);
}

QColor contextMemoryColor()
{
    return theme().grid;
}

QString memoryCaption(MemoryCategory category)
{
    const QString name = toQt(categoryName(category));
    return name.left(1).toUpper() + name.mid(1);
}

std::vector<MemoryPoint> memoryColumns(const MemoryUse& use, TimeRange range)
{
    std::vector<MemoryPoint> columns;
    const DurationNs widthNs = range.length() / columnCount + 1;
    for (TimeNs beginNs = range.begin; beginNs < range.end; beginNs += widthNs) {
        const auto points = use.curveIn({beginNs, beginNs + widthNs});
        columns.push_back(points.empty() ? MemoryPoint() : std::ranges::max(points, {}, &MemoryPoint::allocatedBytes));
        columns.back().timeNs = beginNs;
    }
    return columns;
}

Plot memoryPlot(const MemoryUse& use, const std::vector<MemoryPoint>& columns, TimeRange range, TimeNs chosenNs)
{
    const auto processBytes = [&](const MemoryPoint& point) {
        return point.reservedBytes() + (point.reservedBytes() > 0 ? use.contextBytesAt(point.timeNs).value_or(0) : 0);
    };
    std::int64_t mostBytes = 1;
    for (const MemoryPoint& point : columns)
        mostBytes = std::max(mostBytes, processBytes(point));
    Plot plot{.x = {static_cast<double>(range.begin), static_cast<double>(range.end), "ns"},
              .y = {0, 1.12 * static_cast<double>(mostBytes), "B"}};

    // From the top down, so that each area covers the lower part of the last.
    if (use.contextBytesAt(0)) {
        plot.areas.push_back({.upper = stepsOf(columns, range, processBytes), .color = contextMemoryColor()});
        plot.lines.push_back({.points = plot.areas.back().upper, .color = theme().faintText, .dashed = true});
    }
    if (use.peakSegmentBytes() > 0) {
        plot.areas.push_back(
            {.upper = stepsOf(columns, range, std::mem_fn(&MemoryPoint::reservedBytes)), .color = unusedMemoryColor()});
        plot.lines.push_back({.points = plot.areas.back().upper, .color = theme().warning});
    }
    for (std::size_t count = memoryCategoryCount; count > 0; --count) {
        if (std::ranges::none_of(columns, [&](const MemoryPoint& point) { return point.bytes.at(count - 1) > 0; }))
            continue;
        const auto upTo = [&](const MemoryPoint& point) {
            return std::accumulate(point.bytes.begin(), point.bytes.begin() + static_cast<std::ptrdiff_t>(count),
                                   std::int64_t{0});
        };
        plot.areas.push_back(
            {.upper = stepsOf(columns, range, upTo), .color = memoryColor(static_cast<MemoryCategory>(count - 1))});
    }
    if (const auto x = static_cast<double>(chosenNs); chosenNs >= range.begin && chosenNs <= range.end)
        plot.lines.push_back({.points = {{x, 0}, {x, plot.y.max}}, .color = theme().text});
    plot.describe = [columns](double x) {
        const auto later = std::ranges::upper_bound(columns, static_cast<TimeNs>(x), {}, &MemoryPoint::timeNs);
        return later == columns.begin() ? QString() : describeColumn(*std::prev(later));
    };
    return plot;
}

} // namespace wg::ui
