#include "ui/kernels/duration_plots.h"

#include "core/base/units.h"
#include "ui/document/document.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"

#include <cmath>

namespace wg::ui {
namespace {

/// With fewer slices than this, a line would suggest launches between them.
constexpr std::size_t fewestForLine = 30;

QString launchesText(double count, bool estimated = false)
{
    return (estimated ? "About " : "") + toQt(formatCounted(std::llround(count), "launch", "launches"));
}

double middleOf(const LaunchDurations::Slice& slice)
{
    return static_cast<double>(slice.starts.begin) + static_cast<double>(slice.starts.length()) / 2;
}

QString describe(const LaunchDurations::Slice& slice)
{
    const QString at = " at " + durationText(slice.starts.begin);
    if (slice.launches == 1)
        return durationText(slice.maxNs) + at;
    return QString("%1%2\nMean %3, from %4 to %5")
        .arg(launchesText(static_cast<double>(slice.launches)), at, durationText(slice.meanNs),
             durationText(slice.minNs), durationText(slice.maxNs));
}

auto selectingIn(Document& document)
{
    return
        [&document](double from, double to) { document.selectRange(TimeRange{std::llround(from), std::llround(to)}); };
}

} // namespace

Plot histogramPlot(const LaunchDurations& durations, const QColor& color)
{
    using Bin = LaunchDurations::Bin;
    const std::vector<Bin>& bins = durations.histogram;
    const double width = bins.front().toNs - bins.front().fromNs;
    const double room = durations.logarithmic ? 0 : width * std::max(1.0, (12 - static_cast<double>(bins.size())) / 2);
    Plot plot{.x = {std::max(bins.front().fromNs - room, 0.0), bins.back().toNs + room, "ns", durations.logarithmic},
              .y = axisAround(0, std::ranges::max(bins, {}, &Bin::launches).launches, "")};
    plot.y.whole = true;
    Plot::Area& bars = plot.areas.emplace_back(Plot::Area{.color = color});
    for (const Bin& bin : bins) {
        const double end = std::lerp(bin.fromNs, bin.toNs, 0.86);
        bars.addStep(bin.fromNs, end, bin.launches > 0 ? std::max(bin.launches, plot.y.max / 100) : 0);
        bars.addStep(end, bin.toNs, 0);
    }
    plot.describe = [bins, estimated = durations.estimated](double ns) {
        const auto bin = std::ranges::upper_bound(bins, ns, {}, &Bin::toNs);
        if (bin == bins.end() || ns < bin->fromNs)
            return QString();
        return QString("%1 from %2 to %3")
            .arg(launchesText(bin->launches, estimated), durationText(bin->fromNs), durationText(bin->toNs));
    };
    return plot;
}

Plot overTimePlot(const LaunchDurations& durations, const QColor& color, Document& document)
{
    using Slice = LaunchDurations::Slice;
    const std::vector<Slice>& slices = durations.overTime;
    const auto shortest = static_cast<double>(std::ranges::min(slices, {}, &Slice::minNs).minNs);
    const auto longest = static_cast<double>(durations.longest->durationNs);
    const double room = std::max((middleOf(slices.back()) - middleOf(slices.front())) * 0.03, longest + 1);
    Plot plot{.x = {middleOf(slices.front()) - room, middleOf(slices.back()) + room, "ns"},
              .y = axisAround(shortest, longest, "ns", shortest > 0 && longest > 50 * shortest),
              .onSpan = selectingIn(document)};
    Plot::Area band{.color = withAlpha(color, 0.28)};
    Plot::Line mean{.color = color};
    for (const Slice& slice : slices) {
        const QPointF low(middleOf(slice), static_cast<double>(slice.minNs));
        const QPointF high(middleOf(slice), static_cast<double>(slice.maxNs));
        band.lower << low;
        band.upper << high;
        mean.points << QPointF(middleOf(slice), slice.meanNs);
        if (slices.size() >= fewestForLine)
            continue;
        if (slice.launches > 1)
            plot.lines.push_back({{low, high}, withAlpha(color, 0.6)});
        plot.dots.push_back({.at = mean.points.last(), .color = color, .onClick = [&document, slice] {
                                 document.revealRange({slice.starts.begin, slice.starts.end + slice.maxNs});
                             }});
    }
    if (slices.size() >= fewestForLine) {
        plot.areas.push_back(band);
        plot.lines.push_back(mean);
    }
    plot.describe = [slices](double ns) {
        return describe(
            std::ranges::min(slices, {}, [ns](const Slice& slice) { return std::abs(middleOf(slice) - ns); }));
    };
    return plot;
}

Plot activityPlot(const std::vector<BusySlice>& slices, Document& document)
{
    Plot plot{
        .x = {static_cast<double>(slices.front().range.begin), static_cast<double>(slices.back().range.end), "ns"},
        .y = {0, 100, "%"},
        .areas = {{.color = theme().copies}, {.color = theme().kernels}},
        .onSpan = selectingIn(document)};
    for (const BusySlice& slice : slices) {
        const auto from = static_cast<double>(slice.range.begin);
        const auto to = static_cast<double>(slice.range.end);
        plot.areas[0].addStep(from, to, 100 * (slice.kernels + slice.transfers));
        plot.areas[1].addStep(from, to, 100 * slice.kernels);
    }
    plot.areas[0].lower = plot.areas[1].upper;
    plot.describe = [slices](double ns) {
        const auto slice = std::ranges::find_if(slices.begin(), slices.end() - 1, [ns](const BusySlice& s) {
            return static_cast<double>(s.range.end) > ns;
        });
        return QString("At %1: kernels %2, copies %3\nDrag to select a time range.")
            .arg(durationText(slice->range.begin), percentText(slice->kernels), percentText(slice->transfers));
    };
    return plot;
}

} // namespace wg::ui
