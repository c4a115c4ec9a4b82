#include "ui/compare/kernel_panels.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/compare/histograms.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QLabel>

namespace wg::ui {
namespace {

constexpr std::size_t histogramBins = 60;

QString describeBin(const PairedHistogram& histogram, double ns)
{
    const auto edge = std::ranges::upper_bound(histogram.edgesNs, ns);
    if (edge == histogram.edgesNs.begin() || edge == histogram.edgesNs.end())
        return {};
    QString text = QString("From %1 to %2").arg(durationText(*(edge - 1)), durationText(*edge));
    for (std::size_t side = 0; side < 2; ++side) {
        const double share = histogram.shares[side][static_cast<std::size_t>(edge - histogram.edgesNs.begin()) - 1];
        if (histogram.launches[side] > 0)
            text += QString("\n%1: %2 of %3")
                        .arg(sideCaption(side), percentText(share),
                             toQt(formatCounted(histogram.launches[side], "launch", "launches")));
    }
    if (histogram.outside > 0)
        text += '\n' + toQt(formatCounted(histogram.outside, "outlier lies", "outliers lie")) + " off the chart";
    return text;
}

Plot overlaid(const PairedHistogram& histogram)
{
    const std::vector<double>& edges = histogram.edgesNs;
    const double room = histogram.logarithmic ? 1.15 : 1 + std::max(0.06 * (1 - edges.front() / edges.back()), 0.004);
    const double tallest = std::max(std::ranges::max(histogram.shares.base), std::ranges::max(histogram.shares.next));
    Plot plot{.x = {edges.front() / room, edges.back() * room, "ns", histogram.logarithmic},
              .y = {0, 122 * tallest, "%"},
              .describe = [histogram](double ns) { return describeBin(histogram, ns); }};
    for (std::size_t side = 0; side < 2; ++side) {
        const std::vector<double>& shares = histogram.shares[side];
        if (histogram.launches[side] == 0)
            continue;
        Plot::Area& bars = plot.areas.emplace_back(Plot::Area{.color = withAlpha(sideColor(side), 0.7)});
        for (std::size_t bin = 0; bin < shares.size(); ++bin)
            bars.addStep(edges[bin], edges[bin + 1], 100 * shares[bin]);
        const auto peak = static_cast<std::size_t>(std::ranges::max_element(shares) - shares.begin());
        plot.lines.push_back({.points = {{edges[peak], 100 * shares[peak]}, {edges[peak + 1], 100 * shares[peak]}},
                              .color = sideColor(side),
                              .label = sideCaption(side)});
    }
    return plot;
}

TableCell factCell(const LaunchFact& fact, int column)
{
    if (column == 0)
        return {.text = toQt(fact.name).left(1).toUpper() + toQt(fact.name).mid(1), .muted = !fact.moved};
    const std::string& text = fact.text[static_cast<std::size_t>(column) - 1];
    return text.empty() ? absentCell() : TableCell{.text = toQt(text), .muted = !fact.moved};
}

TableCell valueCell(const PairedValue& pair, int column, bool isStall, const BothSides<QString>& whyNot)
{
    if (column == 0)
        return {.text = toQt(pair.title),
                .swatch = isStall ? stallColor(pair.name) : QColor(),
                .toolTip = toQt(pair.name + ": " + pair.description),
                .muted = !pair.moved};
    const auto side = static_cast<std::size_t>(column) - 1;
    if (!pair.value[side])
        return absentCell("Not measured. " + whyNot[side]);
    const double full = pair.unit == "%" ? 100 : std::max(pair.value.base, pair.value.next).value();
    return {.text = toQt(formatQuantity(*pair.value[side], pair.unit)),
            .value = pair.value[side],
            .bar = {{full > 0 ? *pair.value[side] / full : 0, sideColor(side)}},
            .muted = !pair.moved};
}

} // namespace

DurationsPanel::DurationsPanel(Document& document)
    : m_job(document), m_chart(new Chart("durations")), m_moved(makeElidedLabel({}, Font::Small, Tone::Muted))
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(spacing::medium, 0, spacing::medium, 0);
    layout->setSpacing(0);
    layout->addWidget(m_moved);
    layout->addWidget(m_chart, 1);
}

void DurationsPanel::present(const CompareSubject& subject)
{
    if (subject.kernel == nullptr)
        return clear();
    const QString moved = toQt(join(subject.compared->explainer.explain(*subject.kernel).whatMoved(), ", "));
    m_moved->setText(!moved.isEmpty()                                  ? "Moved: " + moved
                     : subject.kernel->match.how == MatchedBy::Nothing ? "Only one run has this kernel."
                                                                       : "Nothing else that was measured moved.");
    m_moved->setToolTip(plainToolTip(moved));
    m_job.start(
        [subject](const Run&) { return pairedHistogram(subject.compared->comparison, *subject.kernel, histogramBins); },
        [this](const RunPtr&, const PairedHistogram& histogram) {
            if (histogram.edgesNs.empty())
                m_chart->setMessage("It has no launches here.");
            else
                m_chart->setPlot(overlaid(histogram));
        });
}

void DurationsPanel::clear()
{
    m_job.cancel();
    m_moved->clear();
    m_chart->setMessage({});
}

PairedPanel::PairedPanel(Part part) : m_part(part)
{
    const QString name = part == Part::Launch ? "Launch" : part == Part::Stalls ? "Stall" : "Metric";
    const int width = part == Part::Launch ? 104 : 132;
    m_table =
        new TableView(name.toLower() + "-comparison", {{.title = name},
                                                       {.title = sideCaption(0), .numeric = true, .width = width},
                                                       {.title = sideCaption(1), .numeric = true, .width = width}});
    fillWith(m_table);
}

void PairedPanel::present(const CompareSubject& subject)
{
    if (subject.kernel == nullptr)
        return clear();
    KernelExplanation explanation = subject.compared->explainer.explain(*subject.kernel);
    if (m_part == Part::Launch) {
        m_table->setRows(explanation.launch.size(), [facts = explanation.launch](int row, int column) {
            return factCell(facts[static_cast<std::size_t>(row)], column);
        });
        return;
    }
    const bool isStall = m_part == Part::Stalls;
    BothSides<QString> whyNot;
    for (std::size_t side = 0; side < 2; ++side)
        whyNot[side] =
            whyNotMeasured(subject.compared->comparison, subject.kernel, side, isStall ? "hotspots" : "counters");
    m_table->setPlaceholder("Not measured. " + whyNot.base + ' ' + whyNot.next);
    const std::vector<PairedValue>& values = isStall ? explanation.stalls : explanation.metrics;
    m_table->setRows(values.size(), [values, isStall, whyNot](int row, int column) {
        return valueCell(values[static_cast<std::size_t>(row)], column, isStall, whyNot);
    });
}

void PairedPanel::clear()
{
    m_table->clear();
}

} // namespace wg::ui
