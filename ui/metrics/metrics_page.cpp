#include "ui/metrics/metrics_page.h"

#include "core/analysis/time/notices.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/metrics/metric_plots.h"
#include "ui/page/kernel_table_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>

#include <QSplitter>

#include <cmath>
#include <numeric>

namespace wg::ui {
namespace {

std::vector<TableColumn> columnsFor(const MetricTable& table, const std::vector<std::size_t>& metrics)
{
    std::vector<TableColumn> columns{{"Kernel"}, {"Time", "Of all its launches.", true, 82, "ns"}};
    for (const std::size_t index : metrics) {
        const MetricInfo& metric = table.metrics[index];
        columns.push_back({toQt(metric.title).remove(" (sampled)"), toQt(metric.description), true,
                           metrics.size() == 1 ? 180 : 108, toQt(metric.unit)});
    }
    if (table.indexOf("compute_throughput"))
        columns.push_back({"Limit",
                           "By the busier of compute and memory: under 60% of its peak the kernel is latency-bound, "
                           "and from 80% it is near that limit.",
                           false, 204});
    return columns;
}

/// What a full bar stands for.
double fullScale(const MetricTable& table, std::size_t metric)
{
    double most = table.metrics[metric].unit == "%" ? 100 : 0;
    for (const KernelMetrics& kernel : table.kernels)
        most = std::fmax(most, kernel.values[metric]);
    return most;
}

TableCell limitCell(const MetricTable& table, const KernelMetrics& kernel)
{
    const std::optional<SpeedOfLight> speed = speedOfLight(table, kernel);
    if (!speed)
        return metricCell({}, NAN, kernel.whyNot);
    return {.text = toQt(describeLimit(speed->kind, speed->limit)), .muted = true};
}

} // namespace

MetricsPage::MetricsPage(Document& document)
    : Page(document), m_job(document), m_metric("memory_throughput"), m_choice(new QComboBox),
      m_search(makeSearchField("Find a kernel")), m_kernels(new KernelTableView(document, "metric-by-kernel", {})),
      m_rooflineCard(new Card("Roofline")), m_chart(new Chart("roofline")),
      m_details(new MetricDetails(document, [this](const std::string& name) { chooseMetric(name); })),
      m_conditions(makeElidedLabel({}, Font::Small, Tone::Muted)), m_hint(new Banner)
{
    setLiveInterval(700);
    scrollWhenShort();
    m_choice->setAccessibleName("Metric");
    m_choice->setFixedWidth(200);
    m_choice->setMaxVisibleItems(20);
    m_search->setMinimumWidth(110);
    m_search->setMaximumWidth(170);
    m_kernels->setPlaceholder("No kernel matches the search and the selected time range.");
    auto* tableCard = new Card("By kernel", Card::Padding::Flush);
    tableCard->addTool(m_choice);
    tableCard->addTool(m_search);
    tableCard->body().addWidget(m_kernels);
    m_rooflineCard->body().addWidget(m_chart);
    m_rooflineCard->addTool(
        new SegmentedControl({{"DRAM", "Operations for each byte to or from device memory"},
                              {"L2", "Operations for each byte that L2 sends to the SMs"},
                              {"L1", "Operations for each byte from L1 and shared memory to the registers"}},
                             [this](int level) {
                                 m_level = static_cast<std::size_t>(level);
                                 if (m_table)
                                     fillKernel({});
                             }));

    QSplitter* top = makeSplitter(Qt::Horizontal, "metrics-top");
    top->addWidget(tableCard);
    top->addWidget(m_rooflineCard);
    top->setSizes({5600, 4400});
    top->setMinimumHeight(260);
    QSplitter* rows = makeSplitter(Qt::Vertical, "metrics");
    rows->addWidget(top);
    rows->addWidget(m_details);
    rows->setSizes({5300, 4700});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::small + 2);
    layout->addWidget(m_hint);
    layout->addWidget(rows, 1);
    layout->addWidget(m_conditions);
    setFocusProxy(m_kernels);

    connect(m_search, &QLineEdit::textChanged, m_kernels, &TableView::setFilter);
    connect(m_choice, &QComboBox::activated, this, [this](int index) { chooseMetric(m_table->metrics[index].name); });
    connect(m_kernels, &TableView::rowActivated, this, [&document] { document.showPage("hotspots"); });
    m_hint->setAction("Run again with counters", [&document] { document.requestRunAgain("counters"); });
}

void MetricsPage::find()
{
    // A second press moves on to the other search field.
    if (m_search->hasFocus() && m_details->isVisible())
        return m_details->findMetric();
    m_search->setFocus();
    m_search->selectAll();
}

void MetricsPage::refresh(Changes changes)
{
    if (changes.data()) {
        m_job.start(
            changes,
            [range = selection().rangeOrAll()](const Run& run) {
                Figures figures{.table = metricTable(run, range), .conditions = counterConditions(run)};
                for (std::size_t level = 0; level < figures.rooflines.size(); ++level)
                    figures.rooflines.at(level) = roofline(figures.table, static_cast<MemoryLevel>(level));
                return figures;
            },
            [this, changes](const RunPtr& run, Figures figures) { take(run, std::move(figures), changes); });
    }
    if (m_table && (changes.kernel || changes.theme))
        fillKernel(changes);
}

void MetricsPage::clear()
{
    m_run.reset();
    m_table.reset();
    m_rooflines = {};
    m_choice->clear();
    m_kernels->setColumns({});
    m_chart->setMessage({});
    m_details->setEnabled(false);
}

void MetricsPage::take(const RunPtr& run, Figures figures, Changes changes)
{
    if (figures.table.metrics.empty()) {
        clear();
        return explainAbsence(*run);
    }
    showContent();
    m_details->setEnabled(true);
    m_run = run;
    const bool sameMetrics = m_table && std::ranges::equal(m_table->metrics, figures.table.metrics, {},
                                                           &MetricInfo::name, &MetricInfo::name);
    m_table = std::make_shared<const MetricTable>(std::move(figures.table));
    m_rooflines = std::move(figures.rooflines);
    m_conditions->setText(figures.conditions.empty()
                              ? "Averages of the throughput samples that each kernel had to itself."
                              : toQt(figures.conditions));
    m_conditions->setToolTip(plainToolTip(m_conditions->text()));
    const bool counted = !run->measurements.empty();
    for (QWidget* widget : std::initializer_list<QWidget*>{m_choice, m_rooflineCard, m_details})
        widget->setVisible(counted);
    m_hint->setMessage(
        Severity::Info,
        counted
            ? ""
            : "A kernel that is shorter than a sample has no averages here: try a lower --throughput-interval. "
              "Counters measure kernels of any length, and add the speed of light, the roofline and memory traffic.");
    if (sameMetrics) {
        fillTable();
        return fillKernel(changes);
    }
    m_choice->clear();
    for (const MetricInfo& metric : m_table->metrics) {
        m_choice->addItem(toQt(metric.title));
        m_choice->setItemData(m_choice->count() - 1, plainToolTip(toQt(metric.description), toQt(metric.name)),
                              Qt::ToolTipRole);
    }
    chooseMetric(m_metric);
}

void MetricsPage::explainAbsence(const Run& run)
{
    if (!run.asked("counters") && !run.asked("throughput")) {
        return showEmpty(
            "No hardware metrics in this run",
            "Counters show how near each kernel is to the GPU's limits: its speed of light, its place on "
            "the roofline, and its memory traffic. They are taken over the steps of a loop, or else by replay.",
            "counters");
    }
    if (run.state == RunState::Growing)
        return showEmpty("Waiting for metrics", "They appear here as kernels are measured.");
    std::vector<std::string> reasons;
    for (const NoticeRecord& notice : noticesOf(run)) {
        if (reasons.size() < 3)
            reasons.push_back(notice.message);
    }
    if (!run.unmeasured.empty())
        reasons.push_back("A kernel was left out: " + run.unmeasured[0].reason + '.');
    showEmpty("No kernel was measured",
              reasons.empty() ? "No launch could be measured or sampled alone. Those inside CUDA graphs cannot be."
                              : toQt(join(reasons, "\n\n")));
}

std::size_t MetricsPage::metricIndex() const
{
    return m_table->indexOf(m_metric).value_or(0);
}

std::vector<std::size_t> MetricsPage::metricsInTable() const
{
    if (!m_run->measurements.empty())
        return {metricIndex()};
    std::vector<std::size_t> all(m_table->metrics.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
}

void MetricsPage::chooseMetric(const std::string& name)
{
    if (!m_table)
        return;
    m_metric = name;
    const MetricInfo& metric = m_table->metrics[metricIndex()];
    m_choice->setCurrentIndex(static_cast<int>(metricIndex()));
    m_choice->setToolTip(plainToolTip(toQt(metric.description), toQt(metric.name)));
    m_kernels->setColumns(columnsFor(*m_table, metricsInTable()));
    fillTable();
    fillKernel({});
}

void MetricsPage::fillTable()
{
    std::vector<KernelId> kernels;
    for (const KernelMetrics& kernel : m_table->kernels)
        kernels.push_back(kernel.kernel);
    std::vector<std::pair<std::size_t, double>> scales;
    for (const std::size_t metric : metricsInTable())
        scales.emplace_back(metric, fullScale(*m_table, metric));
    m_kernels->setKernels(std::move(kernels), [run = m_run, table = m_table, scales](int row, int column) {
        const KernelMetrics& kernel = table->kernels[row];
        if (column == 0)
            return kernelCell(*run, kernel.kernel);
        if (column == 1)
            return durationCell(static_cast<double>(kernel.totalNs));
        if (std::cmp_equal(column - 2, scales.size()))
            return limitCell(*table, kernel);
        const auto [metric, full] = scales[column - 2];
        TableCell cell = metricCell(table->metrics[metric], kernel.values[metric], kernel.whyNot);
        if (cell.value && full > 0)
            cell.bar = {{*cell.value / full, colorOf(*run, kernel.kernel)}};
        return cell;
    });
}

void MetricsPage::fillKernel(Changes changes)
{
    const KernelId kernel = m_kernels->focusedKernel();
    m_details->showKernel(m_table, kernel, m_table->metrics[metricIndex()], changes);

    const std::optional<Roofline>& roofs = m_rooflines.at(m_level);
    if (!roofs) {
        m_rooflineCard->setNote({});
        return m_chart->setMessage(m_rooflines.front() ? "This recording lacks the counters of this level."
                                                       : "The roofline needs the roofline set of metrics.");
    }
    const int row = rowOfKernel(roofs->points, kernel);
    const KernelMetrics* metrics = m_table->find(kernel);
    if (row >= 0) {
        const Roofline::Point& point = roofs->points[row];
        m_rooflineCard->setNote(
            QString("at %1 of the %2 roof").arg(percentText(point.shareOfRoof), toQt(roofs->roofs[point.roof].name)));
    } else {
        m_rooflineCard->setNote(metrics != nullptr && metrics->launches > 0 && !metrics->isPartial()
                                    ? "this kernel does no floating-point work"
                                    : "");
    }
    m_chart->setPlot(rooflinePlot(*m_run, *roofs, kernel, document()));
}

} // namespace wg::ui
