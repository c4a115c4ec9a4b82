#include "ui/overview/gpu_cards.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/kernels/duration_plots.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/figure_list.h"
#include "ui/kit/widgets/saving.h"
#include "ui/kit/widgets/stacked_bar.h"

#include <QComboBox>
#include <QLabel>

namespace wg::ui {
namespace {

/// More would push the rest off the screen, and the table of ranks has each GPU.
constexpr std::size_t mostBars = 2;

std::vector<StackedBar::Part> partsOf(const GpuTime& time)
{
    const auto part = [](const char* label, DurationNs ns, const QColor& color, const char* meaning) {
        return StackedBar::Part{label, static_cast<double>(ns), durationText(ns), color, meaning};
    };
    const Theme& t = theme();
    return {
        part("Kernels", time.kernelNs, t.kernels, "At least one kernel ran."),
        part("Copies and memsets", time.transferNs, t.copies, "Only copies or memsets ran."),
        part("Idle", time.idleNs, t.idle, "Nothing ran, between the GPU's first work and its last."),
        part("Start-up and exit", time.outsideNs, mix(t.surface, t.idle, 0.4),
             "Before the GPU's first work, or after its last."),
        part("Profiler", time.pausedNs, t.paused, "The profiler took counters, read samples, or was not capturing."),
        part("Unknown", time.unknownNs, mix(t.paused, t.surface, 0.5),
             "Records were lost, or another process on this GPU was not being captured.")};
}

std::vector<Figure> figuresOf(const GpuLoad& load)
{
    const Theme& t = theme();
    QString utilisation =
        "What nvidia-smi shows: the share of time in which any kernel ran, however small. This figure "
        "is from the trace, between the GPU's first work and its last.";
    if (load.utilisation)
        utilisation += " NVML, which sees every process, reported " + percentText(*load.utilisation) + '.';
    std::vector<Figure> figures{
        shareFigure("“Utilisation”", load.kernelShare, utilisation, t.idle),
        shareFigure("Real load", load.realLoad,
                    "The share of SM time in which the SM had a block to run. An upper bound, from launch shapes."),
        shareFigure("Warp slots filled", load.warpFill,
                    "The share of the GPU's warp slots that the launches could fill. An upper bound.")};
    if (load.communicationShare > 0)
        figures.push_back(shareFigure(
            "Communication", load.communicationShare,
            "The share of time in collectives, which mostly wait. It is no part of the real load.", t.memsets));
    if (load.smActivity)
        figures.push_back(shareFigure("SM activity", load.smActivity,
                                      "Measured on the whole GPU: the share of SM time with a warp on the SM.",
                                      seriesColor(2)));
    if (load.occupancy)
        figures.push_back(shareFigure("Occupancy", load.occupancy,
                                      "Measured on the whole GPU: the share of its warp slots that were in use.",
                                      seriesColor(2)));
    const auto add = [&](const char* label, std::optional<double> value, const char* unit, const char* meaning) {
        if (value)
            figures.push_back({.label = label, .value = toQt(formatQuantity(*value, unit)), .meaning = meaning});
    };
    add("Mean power", load.meanPowerWatts, "W", "Of the whole board.");
    add("Mean SM clock", load.meanSmClockHz, "Hz", "Durations stretch when it drops.");
    add("Peak memory, whole GPU", load.peakMemoryBytes, "B",
        "Memory in use by all processes, the driver and the profiler. The Memory page has the program's own.");
    return figures;
}

QString conditionsOf(const GpuLoad& load)
{
    std::vector<std::string> sentences;
    if (!load.throttleReasons.empty())
        sentences.push_back("Throttled by " + join(load.throttleReasons, ", ") +
                            (load.peakTemperature ? ", at up to " + formatQuantity(*load.peakTemperature, "°C") : "") +
                            '.');
    if (load.otherProcesses > 0)
        sentences.push_back("Shared with " + formatCounted(load.otherProcesses, "other process", "other processes") +
                            ", which can stretch durations.");
    return toQt(join(sentences, " "));
}

} // namespace

class TimeCard::GpuBar : public QWidget {
public:
    GpuBar()
    {
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins({});
        layout->addWidget(m_name);
        layout->addWidget(m_bar);
    }

    void fill(const QString& name, const GpuTime& time)
    {
        m_name->setText(name);
        m_name->setVisible(!name.isEmpty());
        m_bar->setParts(partsOf(time));
    }

private:
    QLabel* m_name = makeElidedLabel({}, Font::Strong, Tone::Muted);
    StackedBar* m_bar = new StackedBar;
};

TimeCard::TimeCard(Document& document)
    : Card("Where the time went"), m_document(document), m_bars(spacing::medium), m_activity(new Chart("gpu-activity"))
{
    body().addLayout(m_bars.layout());
    body().addWidget(m_activity, 1);
    m_activity->setMinimumHeight(124);
    offerImageMenu(this, "gpu-time");
}

void TimeCard::fill(const Run& run, const std::vector<GpuTime>& gpus, const std::vector<BusySlice>& activity)
{
    const bool one = gpus.size() == 1;
    const bool each = !one && gpus.size() <= mostBars;
    setNote(toQt(one    ? deviceLabel(run, gpus.front().device)
                 : each ? formatCounted(gpus.size(), "GPU") + "; the chart is their mean"
                        : "the mean of " + formatCounted(gpus.size(), "GPU")));
    m_bars.resize(each ? gpus.size() : 1);
    for (std::size_t i = 0; each && i < gpus.size(); ++i)
        m_bars[i].fill(toQt(deviceLabel(run, gpus[i].device)), gpus[i]);
    if (!each)
        m_bars[0].fill({}, meanOf(gpus));
    if (activity.empty())
        m_activity->setMessage("The selected time range is outside the run.");
    else
        m_activity->setPlot(activityPlot(activity, m_document));
}

LoadCard::LoadCard()
    : Card("Real load"), m_gpu(new QComboBox), m_figures(new FigureList("real-load")), m_conditions(makeParagraph({}))
{
    m_gpu->setAccessibleName("GPU");
    addTool(m_gpu);
    m_gpu->setFixedHeight(22);
    m_gpu->hide();
    body().addWidget(m_figures);
    body().addWidget(m_conditions);
    body().addStretch();
    connect(m_gpu, &QComboBox::activated, this, &LoadCard::showChosen);
}

void LoadCard::fill(const Run& run, std::vector<GpuLoad> loads)
{
    m_loads = std::move(loads);
    while (std::cmp_greater(m_gpu->count(), m_loads.size()))
        m_gpu->removeItem(m_gpu->count() - 1);
    for (int i = 0; const GpuLoad& load : m_loads) {
        if (i == m_gpu->count())
            m_gpu->addItem({});
        m_gpu->setItemText(i++, toQt(deviceLabel(run, load.device)).section(':', 0, 0));
    }
    m_gpu->setVisible(m_loads.size() > 1);
    showChosen();
}

void LoadCard::showChosen()
{
    const GpuLoad* load = m_loads.empty() ? nullptr : &m_loads[m_gpu->currentIndex()];
    setNote(load != nullptr ? "from first work to last" : "");
    m_figures->setFigures(load != nullptr ? figuresOf(*load) : std::vector<Figure>());
    m_conditions->setText(load != nullptr ? conditionsOf(*load) : "No GPU work in the selected time range.");
    m_conditions->setVisible(!m_conditions->text().isEmpty());
}

} // namespace wg::ui
