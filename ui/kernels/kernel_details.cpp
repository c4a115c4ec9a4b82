#include "ui/kernels/kernel_details.h"

#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/analysis/stacks/callers.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/hardware.h"
#include "core/tables/operator_tables.h"
#include "ui/kernels/duration_plots.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>

#include <QLabel>
#include <QToolButton>
#include <cmath>

namespace wg::ui {
namespace {

std::vector<Figure> shapeFigures(const Run& run, KernelId id)
{
    const Kernel& kernel = run[id];
    const ShapeRecord& shape = kernel.shape;
    const auto fact = [](const QString& label, const std::string& value, const QString& meaning) {
        return Figure{.label = label, .value = toQt(value), .meaning = meaning};
    };
    if (shape.gridX == 0)
        return {fact("Launch shape", "not recorded", {})};
    std::vector<Figure> figures{
        fact("Grid", formatGrid(kernel), "The blocks of a launch."),
        fact("Block", formatBlock(kernel), "The threads of a block."),
        fact("Registers", formatCount(shape.registers), "For each thread."),
        fact("Shared memory", formatBytes(static_cast<double>(shape.staticSharedBytes) + shape.dynamicSharedBytes),
             toQt("For each block: " + formatBytes(shape.staticSharedBytes) + " static and " +
                  formatBytes(shape.dynamicSharedBytes) + " dynamic."))};
    if (shape.localBytesPerThread > 0)
        figures.push_back(fact("Local memory", formatBytes(shape.localBytesPerThread),
                               "For each thread: spilled registers and arrays, which live in device memory."));
    if (shape.clusterBlocks > 1)
        figures.push_back(fact("Cluster", formatCounted(shape.clusterBlocks, "block"), "Blocks that run together."));
    const std::optional<Occupancy> occupancy = occupancyOf(run, id);
    if (!occupancy)
        return figures;
    const QColor color = colorOf(run, id);
    figures.push_back(fact("Waves", formatNumber(occupancy->waves),
                           "The grid, in units of what the GPU holds at once. Under 1, part of the GPU has no work."));
    figures.push_back(shareFigure("SMs used", occupancy->smShare, "The share of the SMs that get a block.", color));
    figures.push_back(
        shareFigure("GPU fill", occupancy->fill, "The share of the GPU's warp slots that a launch can fill.", color));
    figures.push_back(
        shareFigure("Occupancy", occupancy->theoretical,
                    toQt("Theoretical: the warps that fit on an SM, as a share of its maximum. An SM holds " +
                         formatCounted(occupancy->blocksPerSm, "block") + " of this kernel."),
                    color));
    const std::optional<OccupancyStep> step = nextOccupancyStep(gpuOf(run, run[id]), shape);
    Figure limiter = fact("Limited by", limiterName(occupancy->limiter), "What keeps more blocks off an SM.");
    limiter.meaning += step ? ' ' + toQt(describeOccupancyStep(shape, *step)) : QString();
    figures.push_back(limiter);
    return figures;
}

TableCell callerCell(const Caller& caller, int column, const QColor& color)
{
    if (column == 0)
        return {.text = toQt(caller.name), .toolTip = toQt(join(caller.path, "\n"))};
    TableCell share = shareCell(caller.share, color);
    share.toolTip = durationText(caller.totalNs) + " in " + toQt(formatCounted(caller.count, "launch", "launches"));
    return share;
}

} // namespace

struct KernelDetails::Details {
    KernelId kernel;
    LaunchDurations durations;
    std::vector<Caller> callers;
    std::string operation; ///< In words; empty if it has no operator.
};

KernelDetails::KernelDetails(Document& document)
    : m_document(document), m_job(document), m_shapeCard(new Card(" ")), m_shape(new FigureList("launch-shape")),
      m_histogramCard(new Card("Durations")), m_histogram(new Chart("duration-histogram")),
      m_overTime(new Chart("duration-over-time")), m_showLongest(new QPushButton("Longest")),
      m_callersCard(new Card("Launched from", Card::Padding::Flush)),
      m_callers(new TableView("callers", {{.title = "Caller"}, {.title = "Share", .numeric = true, .width = 110}})),
      m_operator(makeParagraph({}, Tone::Muted)), m_toOperator(makeLinkButton("Operator")),
      m_measure(makeLinkButton("Measure"))
{
    m_measure->setToolTip(plainToolTip("Run the program again with counters for this kernel alone, and show its code"));
    m_shapeCard->addTool(m_measure);
    m_measure->hide();
    m_shapeCard->body().addWidget(m_shape);
    m_shapeCard->body().addStretch();
    m_histogramCard->body().addWidget(m_histogram);
    auto* overTimeCard = new Card("Over time");
    overTimeCard->body().addWidget(m_overTime);
    overTimeCard->addTool(m_showLongest);
    m_showLongest->setFixedHeight(22);
    m_showLongest->setToolTip(plainToolTip("Show the longest launch on the timeline"));
    m_operator->setContentsMargins(15, 0, 10, spacing::small);
    m_callersCard->addTool(m_toOperator);
    m_callersCard->body().addWidget(m_operator);
    m_callersCard->body().addWidget(m_callers);
    m_callersCard->hide();
    m_callers->horizontalHeader()->hide();

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    for (const auto& [card, stretch] :
         {std::pair{m_shapeCard, 9}, {m_histogramCard, 11}, {overTimeCard, 11}, {m_callersCard, 10}}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(card, stretch);
    }
    connect(m_toOperator, &QToolButton::clicked, this,
            [this] { m_document.goTo("operators", {.kernel = m_kernel, .range = m_document.selection().range}); });
    connect(m_measure, &QToolButton::clicked, this, [this] { m_document.requestMeasurement(m_kernel); });
    connect(m_showLongest, &QPushButton::clicked, this, [this] { m_document.revealRange(m_longest); });
}

void KernelDetails::showKernel(KernelId kernel, Changes changes)
{
    changes.kernel = std::exchange(m_kernel, kernel) != kernel;
    m_measure->setVisible(kernel.valid() && m_document.canRunAgain());
    if (!kernel.valid())
        return clear();
    m_job.start(
        changes,
        [kernel, range = m_document.selection().rangeOrAll()](const Run& run) {
            const OperatorLaunches* main = mainLaunchesOf(run, {&kernel, 1});
            return Details{kernel, launchDurations(run, kernel, range), callersOf(run, kernel, range),
                           main ? describeOperator(run, *main) : ""};
        },
        [this](const RunPtr& run, const Details& details) { fill(*run, details); });
}

void KernelDetails::clear()
{
    m_job.cancel();
    m_kernel = {};
    m_shapeCard->setTitle("No kernel");
    m_shape->setFigures({});
    m_histogramCard->setNote({});
    m_histogram->setMessage({});
    m_overTime->setMessage({});
    m_showLongest->hide();
    m_measure->hide();
    m_callersCard->hide();
}

void KernelDetails::fill(const Run& run, const Details& details)
{
    const TableCell name = kernelCell(run, details.kernel);
    m_shapeCard->setTitle(name.text);
    m_shapeCard->setToolTip(plainToolTip(name.fullText));
    m_shape->setFigures(shapeFigures(run, details.kernel));

    const LaunchDurations& durations = details.durations;
    QStringList notes;
    if (durations.estimated)
        notes << "estimated";
    if (durations.outliers > 0)
        notes << toQt(formatCount(std::llround(durations.outliers))) + " longer not shown";
    m_histogramCard->setNote(notes.join(", "));
    m_showLongest->setVisible(durations.longest.has_value());
    if (durations.longest) {
        m_longest = durations.longest->range();
        m_histogram->setPlot(histogramPlot(durations, name.swatch));
        m_overTime->setPlot(overTimePlot(durations, name.swatch, m_document));
    } else {
        for (Chart* chart : {m_histogram, m_overTime})
            chart->setMessage("No launch in the selected time range.");
    }

    m_operator->setText(toQt(details.operation).left(200));
    m_operator->setVisible(!details.operation.empty());
    m_toOperator->setVisible(!details.operation.empty());
    m_callersCard->setVisible(!details.callers.empty());
    m_callers->setRows(details.callers.size(), [callers = details.callers, color = name.swatch](int row, int column) {
        return callerCell(callers[row], column, color);
    });
}

} // namespace wg::ui
