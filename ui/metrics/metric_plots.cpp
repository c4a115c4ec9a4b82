#include "ui/metrics/metric_plots.h"

#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"

#include <cmath>

namespace wg::ui {
namespace {

constexpr std::size_t mostDots = 100;
constexpr std::size_t mostLabels = 8;
constexpr std::size_t mostMarkedLaunches = 30;

QString rateText(double operationsPerSecond)
{
    return toQt(formatQuantity(operationsPerSecond, "FLOP/s"));
}

Plot::Dot dotOf(const Run& run, const Roofline& roofline, const Roofline::Point& point, Document& document)
{
    const QString facts =
        QString("%1 of %2, %3 of its roof\n%4 operations for each byte of %6 traffic\n%5 of kernel time")
            .arg(rateText(point.operationsPerSecond), toQt(roofline.roofs[point.roof].name),
                 percentText(point.shareOfRoof), toQt(formatNumber(point.intensity)), percentText(point.timeShare),
                 levelName(roofline.level));
    return {.at = {point.intensity, point.operationsPerSecond},
            .color = colorOf(run, point.kernel),
            .diameter = 9 + 13 * std::sqrt(point.timeShare > 0 ? point.timeShare : 0),
            .label = shortNameOf(run, point.kernel),
            .toolTip = plainToolTip(facts, shortNameOf(run, point.kernel)),
            .onClick = [&document, kernel = point.kernel] { document.selectKernel(kernel); }};
}

} // namespace

Plot rooflinePlot(const Run& run, const Roofline& roofline, KernelId marked, Document& document)
{
    std::vector<Plot::Dot> dots;
    for (std::size_t i = 0; const Roofline::Point& point : roofline.points) {
        const bool selected = point.kernel == marked;
        if (i++ >= mostDots && !selected)
            continue;
        Plot::Dot dot = dotOf(run, roofline, point, document);
        dot.selected = selected;
        if (i > mostLabels && !selected)
            dot.label.clear();
        dots.insert(selected ? dots.begin() : dots.end(), std::move(dot));
    }
    const int row = rowOfKernel(roofline.points, marked);
    return underRoofs(roofline, std::move(dots), row < 0 ? 0 : roofline.points[row].roof);
}

Plot underRoofs(const Roofline& roofline, std::vector<Plot::Dot> dots, std::size_t main)
{
    Plot plot{.dots = std::move(dots)};
    std::vector<double> intensities;
    std::vector<double> rates;
    for (const Plot::Dot& dot : plot.dots) {
        intensities.push_back(dot.at.x());
        rates.push_back(dot.at.y());
    }
    for (const Roofline::Roof& roof : roofline.roofs) {
        intensities.insert(intensities.end(), {roof.ridge / 30, roof.ridge * 20});
        rates.insert(rates.end(), {roof.operationsPerSecond / 50, roof.operationsPerSecond * 1.5});
    }
    plot.x = axisAround(std::ranges::min(intensities), std::ranges::max(intensities), "", true);
    plot.y = axisAround(std::ranges::min(rates), std::ranges::max(rates), "FLOP/s", true);
    plot.x.title = QString("Operations for each byte of %1 traffic").arg(levelName(roofline.level));

    const double start = std::max(plot.x.min, plot.y.min / roofline.bytesPerSecond);
    for (std::size_t i = 0; i < roofline.roofs.size(); ++i) {
        const Roofline::Roof& roof = roofline.roofs[i];
        Plot::Line line{.points = {{start, start * roofline.bytesPerSecond},
                                   {roof.ridge, roof.operationsPerSecond},
                                   {plot.x.max, roof.operationsPerSecond}},
                        .color = i == main ? theme().accent : withAlpha(theme().faintText, 0.7),
                        .label = toQt(roof.name) + "  " + rateText(roof.operationsPerSecond)};
        if (i == main)
            plot.areas.push_back({.upper = line.points, .color = withAlpha(theme().accent, 0.06)});
        plot.lines.insert(i == main ? plot.lines.begin() : plot.lines.end(), std::move(line));
    }
    QStringList roofs{levelName(roofline.level) + QString(": ") + toQt(formatQuantity(roofline.bytesPerSecond, "B/s"))};
    for (const Plot::Line& line : plot.lines)
        roofs << QString(line.label).replace("  ", ": ");
    plot.describe = [roofs](double) {
        return "Under the slope, memory bandwidth is the limit; under a flat roof, arithmetic is.\n" + roofs.join('\n');
    };
    return plot;
}

Plot seriesPlot(const MetricSeries& series, const std::string& unit, const QColor& color)
{
    using Point = MetricSeries::Point;
    const auto first = static_cast<double>(series.points.front().launch);
    const auto last = static_cast<double>(series.points.back().launch);
    const double room = std::max((last - first) * 0.04, 0.5);
    const auto [low, high] = std::ranges::minmax(series.points, {}, &Point::value);
    Plot plot{.x = {.min = first - room, .max = last + room, .whole = true, .title = "Launch"},
              .y = axisAround(low.value, high.value, unit)};
    plot.lines = {{{{plot.x.min, series.mean}, {plot.x.max, series.mean}}, theme().faintText, true}, {.color = color}};
    for (const Point& point : series.points) {
        plot.lines.back().points << QPointF(static_cast<double>(point.launch), point.value);
        if (series.points.size() <= mostMarkedLaunches)
            plot.dots.push_back({.at = plot.lines.back().points.last(), .color = color, .diameter = 9});
    }
    plot.describe = [points = series.points, unit](double launch) {
        const Point point = std::ranges::min(
            points, {}, [launch](const Point& p) { return std::abs(static_cast<double>(p.launch) - launch); });
        return QString("Launch %1%2, at %3: %4")
            .arg(toQt(formatCount(point.launch)), point.launch == 0 ? " (cold)" : "", durationText(point.timeNs),
                 toQt(formatQuantity(point.value, unit)));
    };
    return plot;
}

} // namespace wg::ui
