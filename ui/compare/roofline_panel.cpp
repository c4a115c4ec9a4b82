#include "ui/compare/roofline_panel.h"

#include "core/base/units.h"
#include "core/compare/wording.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/theme/text.h"
#include "ui/metrics/metric_plots.h"

#include <QLabel>
#include <QLayout>

namespace wg::ui {
namespace {

constexpr std::size_t mostKernels = 40;
constexpr std::size_t mostLabels = 8;

QPointF placeOf(const Roofline::Point& point)
{
    return {point.intensity, point.operationsPerSecond};
}

QString describeMove(const RooflineMove& move)
{
    QStringList lines;
    for (std::size_t side = 0; side < 2; ++side) {
        const auto& point = move.point[side];
        lines << sideCaption(side) + ": " +
                     (point ? toQt(formatQuantity(point->operationsPerSecond, "FLOP/s") + " at " +
                                   formatNumber(point->intensity) + " a byte, " + formatPercent(point->shareOfRoof) +
                                   " of its roof")
                            : "not measured");
    }
    return plainToolTip(lines.join('\n'), toQt(labelOf(*move.kernel)));
}

} // namespace

RooflinePanel::RooflinePanel(std::function<void(const ComparedKernel&)> picked)
    : m_picked(std::move(picked)), m_chart(new Chart("roofline-comparison")),
      m_note(makeLabel({}, Font::Body, Tone::Muted))
{
    fillWith(m_chart);
    layout()->setContentsMargins(spacing::medium, 0, spacing::medium, 0);
}

QWidget* RooflinePanel::tools() const
{
    return m_note;
}

void RooflinePanel::present(const CompareSubject& subject)
{
    const Explainer& explainer = subject.compared->explainer;
    QStringList missing;
    for (std::size_t side = 0; side < 2; ++side) {
        if (!explainer.roofline(side))
            missing << sideCaption(side) + ": not measured.";
    }
    m_note->setText(missing.isEmpty() ? "From the base, in grey, to the new run." : missing.join(' '));
    if (missing.size() == 2)
        return m_chart->setMessage("Not measured. Record both runs with counters, including the roofline set.");

    std::vector<Plot::Dot> dots;
    std::vector<Plot::Line> arrows;
    for (std::size_t rank = 0; const RooflineMove& move : explainer.rooflineMoves()) {
        const bool chosen = move.kernel == subject.kernel;
        if (++rank > mostKernels && !chosen)
            continue;
        const QColor color = kernelColor(move.kernel->kernel().shortName);
        const auto& [base, next] = move.point;
        Plot::Dot dot{.at = placeOf(next ? *next : *base),
                      .color = next ? color : sideColor(0),
                      .diameter = 11,
                      .selected = chosen,
                      .label = rank <= mostLabels || chosen ? toQt(move.kernel->kernel().shortName) : QString(),
                      .toolTip = describeMove(move),
                      .onClick = [this, kernel = move.kernel] { m_picked(*kernel); }};
        dots.insert(chosen ? dots.begin() : dots.end(), dot);
        if (base && next) {
            dots.push_back(
                {.at = placeOf(*base), .color = sideColor(0), .toolTip = dot.toolTip, .onClick = dot.onClick});
            arrows.push_back({.points = {placeOf(*base), placeOf(*next)}, .color = color, .arrow = true});
        }
    }
    Plot plot = underRoofs(*explainer.roofline(explainer.roofline(1) ? 1 : 0), std::move(dots), 0);
    plot.lines.insert(plot.lines.end(), arrows.begin(), arrows.end());
    m_chart->setPlot(std::move(plot));
}

void RooflinePanel::clear()
{
    m_chart->setMessage({});
}

} // namespace wg::ui
