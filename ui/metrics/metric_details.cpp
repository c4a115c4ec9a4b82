#include "ui/metrics/metric_details.h"

#include "core/analysis/counters/tensor_reading.h"
#include "core/base/units.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/metrics/memory_diagram.h"
#include "ui/metrics/metric_plots.h"
#include "ui/metrics/occupancy_calculator.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QTabWidget>

#include <cmath>

namespace wg::ui {
namespace {

std::vector<Figure> speedFigures(const MetricTable& table, const SpeedOfLight& speed)
{
    const auto figure = [&](const QString& label, const char* metric, std::optional<double> share,
                            const QColor& color) {
        const std::optional<std::size_t> index = table.indexOf(metric);
        return shareFigure(label, share, index ? toQt(table.metrics[*index].description) : QString(), color);
    };
    constexpr std::size_t mostPipes = 3;
    std::vector<Figure> figures;
    const auto addParts = [&](std::span<const UnitLoad> units) {
        const QColor part = mix(figures.back().color, theme().surface, 0.4);
        for (const UnitLoad& unit : units)
            figures.push_back(figure(QString("   ") + unit.name, unit.metric, unit.share, part));
    };
    figures.push_back(figure("Compute", "compute_throughput", speed.compute, theme().kernels));
    addParts(std::span(speed.pipes).first(std::min(speed.pipes.size(), mostPipes)));
    figures.push_back(figure("Memory", "memory_throughput", speed.memory, theme().copies));
    addParts(speed.memories);
    return figures;
}

QString verdictOf(const KernelMetrics* kernel, const std::optional<SpeedOfLight>& speed)
{
    if (kernel == nullptr)
        return "It has no launch in the selected time range.";
    if (kernel->launches == 0)
        return toQt(describeMeasurement(*kernel));
    return (speed                 ? QString("It is %1. ").arg(toQt(describeLimit(speed->kind, speed->limit)))
            : kernel->isPartial() ? ""
                                  : "This needs the speed_of_light set. ") +
           toQt(describeMeasurement(*kernel));
}

QWidget* stacked(QWidget* top, QWidget* rest, QMargins topMargins, QMargins restMargins)
{
    auto* holder = new QWidget;
    auto* layout = new QVBoxLayout(holder);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    for (const auto& [widget, margins] : {std::pair{top, topMargins}, {rest, restMargins}}) {
        auto* row = new QHBoxLayout;
        row->setContentsMargins(margins);
        row->addWidget(widget);
        layout->addLayout(row, widget == rest ? 1 : 0);
    }
    return holder;
}

} // namespace

TableCell metricCell(const MetricInfo& metric, double value, const std::string& whyNot)
{
    if (!std::isnan(value))
        return {.text = toQt(formatQuantity(value, metric.unit)), .value = value};
    if (metric.kind == MetricInfo::Kind::Sampled)
        return absentCell("Not measured: no sample was of this kernel alone.");
    return whyNot.empty() ? absentCell() : absentCell("Not measured: " + toQt(whyNot) + '.');
}

MetricDetails::MetricDetails(Document& document, std::function<void(const std::string&)> onChosen)
    : m_document(document), m_job(document), m_speedCard(new Card("Speed of light")),
      m_speed(new FigureList("speed-of-light")), m_verdict(makeParagraph({}, Tone::Muted)),
      m_memoryCard(new Card("Memory")), m_memory(new MemoryDiagram), m_tabs(new QTabWidget),
      m_search(makeSearchField("Find a metric")),
      m_values(
          new TableView("metric-values", {{.title = "Metric"}, {.title = "Value", .numeric = true, .width = 130}})),
      m_statistics(makeParagraph({}, Tone::Muted)), m_series(new Chart("metric-over-launches")),
      m_occupancy(new OccupancyCalculator), m_tensor(new FigureList("tensor-cores")),
      m_tensorText(makeParagraph({}, Tone::Muted))
{
    m_speedCard->body().addWidget(m_speed);
    m_speedCard->body().addWidget(m_verdict);
    m_speedCard->body().addStretch();
    m_memoryCard->body().addWidget(m_memory);
    m_values->horizontalHeader()->hide();
    m_values->setPlaceholder("No metric matches.");
    m_statistics->setFont(ui::font(Font::Small));
    m_tabs->addTab(stacked(m_search, m_values, {12, 6, 12, 4}, {}), "All metrics");
    m_tabs->addTab(stacked(m_statistics, m_series, {14, 6, 12, 0}, {10, 0, 10, 4}), "Over launches");
    m_tabs->addTab(m_occupancy, "Occupancy");
    m_tensorText->setAlignment(Qt::AlignTop);
    m_tabs->addTab(stacked(m_tensor, m_tensorText, {14, 8, 14, 0}, {14, 6, 14, 4}), "Tensor");
    auto* tabsCard = new Card({}, Card::Padding::Flush);
    tabsCard->body().addWidget(m_tabs);

    for (Card* card : {m_speedCard, m_memoryCard, tabsCard})
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* limits = new QHBoxLayout;
    limits->addWidget(m_speedCard, 5);
    limits->addWidget(m_memoryCard, 8);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addLayout(limits, 13);
    layout->addWidget(tabsCard, 7);
    connect(m_search, &QLineEdit::textChanged, m_values, &TableView::setFilter);
    connect(m_values, &TableView::rowChosen, this,
            [this, onChosen = std::move(onChosen)](int row) { onChosen(m_table->metrics[row].name); });
    connect(m_values, &TableView::rowActivated, this, [this] { m_tabs->setCurrentIndex(1); });
}

void MetricDetails::resizeEvent(QResizeEvent*)
{
    // In less, the memory diagram has no room for its figures beside the two other cards.
    constexpr int narrowestInOneRow = 1040;
    const bool isNarrow = width() < narrowestInOneRow;
    static_cast<QBoxLayout*>(layout())->setDirection(isNarrow ? QBoxLayout::TopToBottom : QBoxLayout::LeftToRight);
    m_memoryCard->setMinimumHeight(isNarrow ? 290 : 0);
    m_tabs->setMinimumHeight(isNarrow ? 260 : 0);
}

void MetricDetails::findMetric()
{
    m_tabs->setCurrentIndex(0);
    m_search->setFocus();
    m_search->selectAll();
}

void MetricDetails::showKernel(const MetricTablePtr& table, KernelId kernel, const MetricInfo& metric, Changes changes)
{
    m_table = table;
    const Run& run = *m_document.run();

    m_speedCard->setNote(kernel.valid() ? shortNameOf(run, kernel) : QString());

    m_occupancy->setKernel(run, kernel);
    fillLimits(table->find(kernel));
    fillTensor(table->find(kernel));
    fillValues(table->find(kernel), metric);
    m_job.start(
        changes, [kernel, name = metric.name](const Run& seen) { return metricSeries(seen, kernel, name); },
        [this, kernel, metric](const RunPtr& seen, const MetricSeries& series) {
            fillSeries(series, metric, kernel.valid() ? colorOf(*seen, kernel) : QColor());
        });
}

void MetricDetails::fillLimits(const KernelMetrics* kernel)
{
    const std::optional<SpeedOfLight> speed = kernel != nullptr ? speedOfLight(*m_table, *kernel) : std::nullopt;
    m_speed->setFigures(speed ? speedFigures(*m_table, *speed) : std::vector<Figure>());
    m_verdict->setText(verdictOf(kernel, speed));
    const std::optional<MemoryHierarchy> memory = kernel != nullptr ? memoryHierarchy(*m_table, *kernel) : std::nullopt;
    m_memory->setMemory(memory.value_or(MemoryHierarchy()));

    m_memoryCard->setNote(memory                                      ? "one launch"
                          : kernel != nullptr && kernel->launches > 0 ? "needs the memory set"
                                                                      : "not measured");
}

void MetricDetails::fillTensor(const KernelMetrics* kernel)
{
    const auto reading = kernel != nullptr ? tensorReading(*m_document.run(), *m_table, *kernel) : std::nullopt;
    m_tabs->setTabVisible(m_tabs->count() - 1, reading.has_value());
    if (!reading)
        return;
    std::vector<Figure> figures{
        shareFigure("Pipe busy", reading->pipeShare, "On the SMs that had a block.", theme().kernels),
        shareFigure("SMs filled", reading->waveFill, "Wave quantisation: how evenly its blocks spread over the SMs.",
                    theme().kernels),
        shareFigure(
            "Tiles filled", reading->tileFill,
            "Tile quantisation: the operations that the operator's shapes need, over those that were done. It is known "
            "for a matrix product of PyTorch whose launches all have the same shapes.",
            theme().kernels)};
    if (reading->feed)
        figures.push_back(shareFigure("Busiest memory", reading->feed->share,
                                      QString("It is ") + reading->feed->name + '.', theme().copies));
    m_tensor->setFigures(figures);
    m_tensorText->setText(toQt(reading->describe()));
}

void MetricDetails::fillValues(const KernelMetrics* kernel, const MetricInfo& metric)
{
    m_values->setRows(m_table->metrics.size(), [table = m_table, kernel](int row, int column) -> TableCell {
        const MetricInfo& info = table->metrics[row];
        if (column == 0)
            return {.text = toQt(info.title),
                    .fullText = toQt(info.name),
                    .toolTip = toQt(info.name + '\n' + info.description)};
        return kernel != nullptr ? metricCell(info, kernel->values[row], kernel->whyNot) : absentCell();
    });
    m_values->setCurrentRow(static_cast<int>(m_table->indexOf(metric.name).value_or(0)));
}

void MetricDetails::fillSeries(const MetricSeries& series, const MetricInfo& metric, const QColor& color)
{
    if (series.points.empty()) {
        m_statistics->setText(toQt(metric.title));
        return m_series->setMessage("No launch of this kernel has this metric.");
    }
    QStringList parts{toQt(metric.title + ": mean " + formatQuantity(series.mean, metric.unit))};
    if (series.variance)
        parts << toQt("variance " + formatNumber(*series.variance));
    parts << (series.drift ? QString("drift ") + (*series.drift > 0 ? "+" : "") + percentText(*series.drift)
                           : "drift needs three launches (--launch-count)");
    m_statistics->setText(parts.join(", "));
    m_statistics->setToolTip(plainToolTip("Of every measured launch, the cold first one too. Drift is the rise of the "
                                          "fitted line from the first launch to the last, as a share of the mean."));
    m_series->setPlot(seriesPlot(series, metric.unit, color));
}

} // namespace wg::ui
