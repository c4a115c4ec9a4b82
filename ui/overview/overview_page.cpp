#include "ui/overview/overview_page.h"

#include "core/advice/advice.h"
#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/time/copied_bytes.h"
#include "core/analysis/time/notices.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/kernel_tables.h"
#include "ui/advice/finding_views.h"
#include "ui/kernels/kernels_page.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/operators/operator_look.h"
#include "ui/overview/gpu_cards.h"
#include "ui/overview/ranks_card.h"
#include "ui/overview/step_card.h"
#include "ui/page/kernel_table_view.h"

#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

namespace wg::ui {
namespace {

constexpr std::size_t topKernels = 20;
constexpr std::size_t topFindings = 3;
constexpr std::size_t mostNotices = 12;
constexpr std::size_t chartSlices = 120;

const FieldColumns<KernelRow>& kernelColumns()
{
    static const FieldColumns<KernelRow> columns(
        kernelTotalFields(), {{"short_name"}, {"share", 160}, {"total_ns", 84}, {"count", 92}, {"median_ns", 90}});
    return columns;
}

const FieldColumns<OperatorTotal>& operatorColumns()
{
    static const FieldColumns<OperatorTotal> columns(
        operatorFields(), {{"name"}, {"module", 130}, {"share", 104}, {"compute_share", 76}});
    return columns;
}

/// The selected time, or else the steady steps.
std::optional<TimeRange> rangeToShow(const Model& model, std::optional<TimeRange> selected, bool wholeRun)
{
    return selected || wholeRun || model.steps().empty() ? selected : model.steps().steadyRange;
}

QString commandWithoutFolders(const Run& run)
{
    std::vector<std::string> words;
    words.reserve(run.start.command.size());
    for (const std::string& word : run.start.command)
        words.emplace_back(word.starts_with('/') && !word.ends_with('/') ? fileName(word) : std::string_view(word));
    return toQt(printable(shellQuote(words))).left(200);
}

void addLink(Card& card, Document& document, const QString& text, const QString& page)
{
    QToolButton* link = makeLinkButton(text);
    card.addTool(link);
    QObject::connect(link, &QToolButton::clicked, &document, [&document, page] { document.showPage(page); });
}

} // namespace

struct OverviewPage::Figures {
    const char* scope = "";
    std::optional<StepCard::Figures> step;
    Summary summary;
    std::vector<BusySlice> activity;
    std::vector<GpuLoad> loads;
    std::vector<KernelRow> kernels;
    std::vector<NoticeRecord> notices;
    std::vector<OperatorTotal> operators;
};

class OverviewPage::Tile : public Card {
public:
    Tile()
    {
        body().setSpacing(1);
        for (QLabel* label : {m_label, m_figure, m_detail})
            body().addWidget(label);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }

    void fill(const QString& label, const QString& figure, const QString& detail, const QString& meaning)
    {
        m_label->setText(label);
        m_figure->setText(figure);
        m_detail->setText(detail);
        setToolTip(plainToolTip(meaning));
    }

private:
    QLabel* m_label = makeElidedLabel({}, Font::Body, Tone::Muted);
    QLabel* m_figure = makeElidedLabel({}, Font::Figure);
    QLabel* m_detail = makeElidedLabel({}, Font::Body, Tone::Muted);
};

OverviewPage::OverviewPage(Document& document)
    : Page(document), m_figuresJob(document), m_ranksJob(document), m_adviceJob(document), m_board(new QWidget),
      m_notices(spacing::small), m_step(new StepCard), m_ranks(new RanksCard(document)), m_time(new TimeCard(document)),
      m_load(new LoadCard), m_topCard(new Card("Top kernels", Card::Padding::Flush)),
      m_topLink(makeLinkButton("All kernels")),
      m_kernels(new KernelTableView(document, "top-kernels", kernelColumns().columns(), KernelTableView::Rows::Names)),
      m_operators(new TableView("top-operators", operatorColumns().columns())),
      m_findingsCard(new Card("What to fix first")), m_findings(spacing::small),
      m_verdict(makeParagraph({}, Tone::Muted))
{
    setLiveInterval(400);
    m_step->addTool(new SegmentedControl(
        {{"Steady steps", "The figures below leave out start-up and warm-up."}, {"Whole run"}}, [this](int choice) {
            m_showsWholeRun = choice == 1;
            refresh({.range = true});
        }));
    addLink(*m_step, document, "All steps", "steps");
    auto* tiles = new QHBoxLayout;
    for (int i = 0; i < 4; ++i)
        tiles->addWidget(m_tiles.emplace_back(new Tile), 1);

    m_topChoice = new SegmentedControl({{"Operators"}, {"Kernels"}}, [this](int choice) {
        m_prefersKernels = choice == 1;
        showTopRows();
    });
    m_topCard->addTool(m_topChoice);
    m_topCard->addTool(m_topLink);
    m_kernels->setPlaceholder("No kernel was launched in this time.");
    for (TableView* table : std::initializer_list<TableView*>{m_kernels, m_operators}) {
        m_topCard->body().addWidget(table);
        table->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
        table->setMinimumHeight(6 * spacing::rowHeight + 2);
    }
    showTopRows();
    addLink(*m_findingsCard, document, "All advice", "advice");
    m_findingsCard->body().addLayout(m_findings.layout());
    m_findingsCard->body().addWidget(m_verdict);
    m_findingsCard->body().addStretch();

    auto* grid = new QGridLayout;
    for (int i = 0; Card* card : std::initializer_list<Card*>{m_time, m_load, m_topCard, m_findingsCard}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        grid->addWidget(card, i / 2, i % 2);
        grid->setRowStretch(i++ / 2, 1);
    }
    grid->setColumnStretch(0, 5);
    grid->setColumnStretch(1, 3);
    auto* column = new QVBoxLayout(m_board);
    column->setContentsMargins({});
    column->setSpacing(spacing::medium);
    column->addLayout(m_notices.layout());
    column->addWidget(m_step);
    column->addLayout(tiles);
    column->addWidget(m_ranks);
    column->addLayout(grid, 1);
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    QWidget* area = makeScrollable(m_board);
    layout->addWidget(area);
    setFocusProxy(area);
    m_board->hide();

    connect(m_kernels, &TableView::rowActivated, this, [&document] { document.showPage("kernels"); });
    connect(m_topLink, &QToolButton::clicked, this,
            [this, &document] { document.showPage(m_operators->isHidden() ? "kernels" : "operators"); });
    const auto operatorAt = [this](int row) -> const OperatorTotal& {
        return m_operatorRows.at(static_cast<std::size_t>(row));
    };
    connect(m_operators, &TableView::rowChosen, this,
            [operatorAt, &document](int row) { selectOperator(document, operatorAt(row)); });
    connect(m_operators, &TableView::rowActivated, this,
            [operatorAt, &document](int row) { selectOperator(document, operatorAt(row), "operators"); });
}

void OverviewPage::showTopRows()
{
    const bool showsOperators = !m_operatorRows.empty() && !m_prefersKernels;
    m_topChoice->setVisible(!m_operatorRows.empty());
    m_operators->setVisible(showsOperators);
    m_kernels->setVisible(!showsOperators);
    m_topCard->setTitle(showsOperators ? "Top operators" : "Top kernels");
    m_topLink->setText(showsOperators ? "All operators" : "All kernels");
}

void OverviewPage::refresh(Changes changes)
{
    if (changes.data() || changes.theme) {
        m_figuresJob.start(
            changes,
            [selected = selection().range, wholeRun = m_showsWholeRun,
             choice = document().stepChoice()](const Run& run) {
                const Model& model = Model::of(run, choice);
                const std::optional<TimeRange> part = rangeToShow(model, selected, wholeRun);
                const TimeRange range = part.value_or(TimeRange::all());
                Figures figures{selected ? "Selected time"
                                : part   ? "Steady steps"
                                         : "Run time",
                                StepCard::Figures::of(model),
                                summarize(run, range),
                                busySlices(run, range, chartSlices),
                                gpuLoads(run, range),
                                kernelTotals(run, range).rows,
                                noticesOf(run),
                                operatorTotals(run, operatorLaunches(run, range)).byInputs()};
                // Steady steps have no start-up: the wait for their first kernel is idle time like any other.
                if (part && !selected) {
                    for (GpuTime& gpu : figures.summary.gpus)
                        gpu.idleNs += std::exchange(gpu.outsideNs, 0);
                }
                figures.operators.resize(std::min(figures.operators.size(), topKernels));
                figures.kernels.resize(std::min(figures.kernels.size(), topKernels));
                return figures;
            },
            [this](const RunPtr& run, const Figures& figures) { fill(run, figures); });
        m_ranksJob.start(
            changes,
            [range = selection().rangeOrAll()](const Run& run, const Cancelled& cancelled) {
                if (range == TimeRange::all())
                    return rankTable(run);
                const JobModel job = JobModel::within(run, range, [&] { return cancelled.load(); });
                return cancelled ? RankTable() : rankTable(run, job);
            },
            [this](const RunPtr& run, RankTable table) { m_ranks->fill(run, std::move(table), !selection().range); });
    }
    if (changes.newRun || changes.grew || changes.steps)
        m_adviceJob.start(changes, m_adviser.work(changes, document().stepChoice()),
                          [this](const RunPtr&, const Advice& advice) { fillFindings(advice); });
    m_findingsCard->setNote(selection().range ? "whole run" : "");
}

void OverviewPage::clear()
{
    m_board->hide();
    m_operators->clear();
    m_operatorRows.clear();
    m_shownRun.reset();
    m_ranks->fill({}, {}, true);
    fillFindings({.verdict = "Looking…"});
}

void OverviewPage::fill(const RunPtr& run, const Figures& figures)
{
    if (figures.summary.gpus.empty())
        return showEmpty(run->state == RunState::Growing ? "Waiting for GPU work" : "No GPU work was recorded",
                         whyNoWork(*run));
    showContent();
    m_board->show();
    m_notices.resize(std::min(figures.notices.size(), mostNotices));
    for (std::size_t i = 0; i < std::min(figures.notices.size(), mostNotices); ++i) {
        const bool last = i + 1 == mostNotices && figures.notices.size() > mostNotices;
        m_notices[i].setMessage(figures.notices[i].severity,
                                last ? "There are more notices; `warpglass report` lists them all."
                                     : toQt(figures.notices[i].message));
    }
    m_step->setVisible(figures.step.has_value());
    if (figures.step)
        m_step->fill(*figures.step);
    fillTiles(*run, figures);
    m_time->fill(*run, figures.summary.gpus, figures.activity);
    m_load->fill(*run, figures.loads);
    std::vector<KernelId> kernels;
    for (const KernelRow& row : figures.kernels)
        kernels.push_back(row.kernel);
    m_kernels->setKernels(std::move(kernels), kernelColumns().cells(run, figures.kernels));
    m_shownRun = run;
    m_operatorRows = figures.operators;
    m_operators->setRows(m_operatorRows.size(), [run, rows = m_operatorRows](int index, int column) {
        const OperatorTotal& row = rows[static_cast<std::size_t>(index)];
        return column == 0   ? operatorCell(row)
               : column == 1 ? moduleCell(*run, row)
                             : operatorColumns().cell(*run, row, column);
    });
    showTopRows();
}

void OverviewPage::fillTiles(const Run& run, const Figures& figures)
{
    const Summary& summary = figures.summary;
    const QString command = toQt(printable(shellQuote(run.start.command))).left(2000);
    m_tiles[0]->fill(figures.scope, durationText(summary.wallNs), commandWithoutFolders(run),
                     command + toQt("\nIt " + describeEnd(run) + ". " +
                                    formatCounted(summary.processes, "process", "processes") + " used CUDA."));
    m_tiles[1]->fill("GPU busy", percentText(busyShare(summary)),
                     durationText(summary.gpuBusyNs) + toQt(" on " + formatCounted(summary.gpus.size(), "GPU")) +
                         (summary.pausedNs > summary.wallNs / 100 ? ", between pauses" : ""),
                     "The share of the time in which a kernel, copy or memset ran, without the profiler's pauses.");
    DurationNs withKernelNs = 0;
    for (const GpuTime& gpu : summary.gpus)
        withKernelNs += gpu.kernelNs;
    const bool overlaps = summary.kernelTimeNs - withKernelNs > withKernelNs / 100;
    m_tiles[2]->fill("Sum of kernel times", durationText(summary.kernelTimeNs),
                     toQt(formatCounted(summary.kernels, "launch", "launches")) + (overlaps ? "; some overlap" : ""),
                     "The sum of the launches' durations. Kernels that overlap count twice.");
    m_tiles[3]->fill("Copied", toQt(copiedText(summary)),
                     toQt("in " + formatCounted(summary.memcpys, "copy", "copies")),
                     "Without memsets. The durations of the copies add up to " + durationText(summary.memcpyTimeNs) +
                         ", with the time in which kernels ran too.");
}

void OverviewPage::fillFindings(const Advice& advice)
{
    m_findings.resize(std::min(advice.findings.size(), topFindings), document());
    for (std::size_t i = 0; i < std::min(advice.findings.size(), topFindings); ++i)
        m_findings[i].setFinding(advice, advice.findings[i], i + 1);
    m_verdict->setText(toQt(advice.verdict));
    m_verdict->setVisible(advice.findings.empty());
}

} // namespace wg::ui
