#include "ui/ranks/ranks_page.h"

#include "core/tables/parallel_tables.h"
#include "core/tables/rank_tables.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/ranks/heat_map.h"
#include "ui/ranks/rank_list.h"
#include "ui/ranks/straggler_view.h"

#include <QBoxLayout>
#include <QScrollBar>
#include <QStackedWidget>

namespace wg::ui {
namespace {

constexpr std::size_t mostColumns = 400;

struct Columns {
    FieldColumns<CollectiveTotal> collectives{collectiveFields(),
                                              {{"operation"},
                                               {"ranks", 98},
                                               {"count", 80},
                                               {"bytes", 90},
                                               {"total_ns", 86},
                                               {"wait_ns", 86},
                                               {"transfer_ns", 86},
                                               {"algorithm_bandwidth", 128},
                                               {"bus_bandwidth", 128},
                                               {"communicator", 176}}};
    FieldColumns<MpiTotal> mpi{mpiFields(),
                               {{"name"},
                                {"count", 100},
                                {"total_ns", 100},
                                {"wait_ns", 100},
                                {"late_sender_ns", 116},
                                {"late_receiver_ns", 124},
                                {"late_arrival_ns", 116},
                                {"bytes", 100}}};
    FieldColumns<RankTotal> openMp{openMpFields(),
                                   {{"name"},
                                    {"count", 90},
                                    {"threads", 90},
                                    {"total_ns", 100},
                                    {"wait_ns", 100},
                                    {"imbalance_ns", 110},
                                    {"imbalance_share", 170}}};
    FieldColumns<CpuThread> threads{cpuFields(),
                                    {{"process"},
                                     {"pid", 84},
                                     {"name"},
                                     {"cpu_ns", 106},
                                     {"context_switches", 140},
                                     {"page_faults", 106},
                                     {"cycles", 126},
                                     {"instructions", 126},
                                     {"cache_misses", 120}}};
    FieldColumns<Reached> progress{progressFields(),
                                   {{"name"},
                                    {"operation"},
                                    {"number", 90},
                                    {"behind", 100},
                                    {"bytes", 100},
                                    {"begin_ns", 100},
                                    {"finished", 90},
                                    {"communicator", 176}}};
};

const Columns& columns()
{
    static const Columns all;
    return all;
}

template <class Row>
void fillTable(TableView& table, const FieldColumns<Row>& shown, const RunPtr& run, std::vector<Row> rows)
{
    const std::size_t count = rows.size();
    table.setRows(count, shown.cells(run, std::move(rows)));
}

QString whyEmpty(const Run& run, const QString& what, const char* collector)
{
    return "No " + what +
           (run.asked(collector) || run.wasImported()
                ? " in this run."
                : QString(" were recorded. Record with --collect auto,%1.").arg(collector));
}

} // namespace

struct RanksPage::Figures {
    RankTable ranks;
    RankSteps steps;
    std::vector<CollectiveTotal> collectives;
    std::vector<MpiTotal> mpi;
    std::vector<RankTotal> openMp;
    std::vector<CpuThread> threads;
    JobProgress progress;
};

RanksPage::RanksPage(Document& document)
    : Page(document), m_job(document), m_hang(new Banner), m_verdictCard(new Card),
      m_verdict(new StragglerView(document)), m_mapCard(new Card("Ranks by steps")),
      m_map(new HeatMap([this](std::size_t rank, TimeRange time) {
          showRank(this->document(), m_table->rows.at(rank));
          if (this->document().page() == "timeline")
              this->document().revealRange(time);
      })),
      m_tablesCard(new Card("Whole run", Card::Padding::Flush)), m_list(new RankList(document)),
      m_tables{m_list,
               new TableView("collectives", columns().collectives.columns()),
               new TableView("mpi", columns().mpi.columns()),
               new TableView("openmp", columns().openMp.columns()),
               new TableView("cpu", columns().threads.columns()),
               new TableView("progress", columns().progress.columns())},
      m_tabs(new SegmentedControl(
          {{"Ranks", "Where each rank's time went."},
           {"Collectives", "Sizes, bandwidth, and waiting apart from transfer."},
           {"MPI", "Calls, with late senders and late arrivals."},
           {"OpenMP", "Parallel regions and their imbalance."},
           {"CPU", "Each thread's time on the CPU and its counters."},
           {"At the end", "The collective that each rank had reached when the job failed or hung."}},
          [this](int tab) {
              m_hasChosenTab = true;
              showTab(tab);
          })),
      m_views(new QStackedWidget), m_legend(RankList::makeLegend())
{
    setLiveInterval(2000);
    m_verdictCard->body().addWidget(m_verdict);
    m_mapCard->addTool(new SegmentedControl({{"Holds up", "The time in which the others only waited for this rank."},
                                             {"Waits", "The time in which this rank only waited for another."}},
                                            [this](int choice) {
                                                m_map->setValue(choice == 0 ? &RankSteps::Cell::causedNs
                                                                            : &RankSteps::Cell::waitedNs);
                                            }));
    m_mapCard->body().addWidget(m_map);
    m_tablesCard->addTool(m_legend);
    m_tablesCard->addTool(m_tabs);
    for (TableView* table : m_tables)
        m_views->addWidget(table);
    m_tablesCard->body().addWidget(m_views);
    m_tables[Ranks]->setPlaceholder("This run has one rank. Open the files of all of a job's ranks together.");
    m_tables[Collectives]->setPlaceholder("No collectives in this run.");
    m_tables[AtTheEnd]->setPlaceholder("The job has not failed or hung in a collective.");

    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_hang);
    layout->addWidget(m_verdictCard);
    layout->addWidget(m_mapCard);
    layout->addWidget(m_tablesCard, 1000); // As far as its rows reach.
    layout->addStretch(1);
    setFocusProxy(m_views);
    clear();
}

void RanksPage::showTab(int tab)
{
    m_tabs->setCurrent(tab);
    m_views->setCurrentIndex(tab);
    constexpr int mostRows = 200;
    constexpr int fewestRows = 6;
    const TableView& table = *m_tables.at(static_cast<std::size_t>(tab));
    const int scrollBarHeight = table.horizontalScrollBar()->sizeHint().height();
    m_views->setMinimumHeight(table.heightOfRows(fewestRows) + scrollBarHeight);
    const int headingHeight =
        m_tablesCard->sizeHint().height() - std::max(m_views->sizeHint().height(), m_views->minimumHeight());
    m_tablesCard->setMaximumHeight(headingHeight + table.heightOfRows(mostRows) + scrollBarHeight);
    m_legend->setVisible(tab == Ranks && m_table && !m_table->rows.empty() &&
                         m_table->rows.front().time.device.valid());
}

void RanksPage::refresh(Changes changes)
{
    // Each result reads all ranks, which would slow down the reading of a large job.
    if (!(changes.newRun || changes.grew) ||
        (run()->state == RunState::Growing && document().state() == Document::State::Loading))
        return;
    m_job.start(
        changes,
        [](const Run& run) {
            const JobModel& job = JobModel::of(run);
            return Figures{rankTable(run, job), rankSteps(job, mostColumns), collectiveTotals(run, job),
                           mpiTotals(run, job), openMpTotals(run, job),      cpuThreads(run),
                           progressOf(run)};
        },
        [this](const RunPtr& run, Figures figures) { fill(run, std::move(figures)); });
}

void RanksPage::clear()
{
    for (TableView* table : m_tables)
        table->clear();
    m_map->setMap(nullptr, nullptr);
    m_table.reset();
    m_hasChosenTab = false;
    m_hang->setMessage({}, {});
    m_verdictCard->hide();
    m_mapCard->hide();
}

void RanksPage::fill(const RunPtr& run, Figures figures)
{
    const std::array<bool, TabCount> has{!figures.ranks.rows.empty(), !figures.collectives.empty(),
                                         !figures.mpi.empty(),        !figures.openMp.empty(),
                                         !figures.threads.empty(),    !figures.progress.rows.empty()};
    const auto first = std::ranges::find(has, true);
    if (first == has.end())
        return showEmpty(
            run->state == RunState::Growing ? "Waiting for ranks" : "This run is not a parallel job",
            "Record a job through its launcher, such as torchrun or mpirun, or open the files of its ranks "
            "together. MPI, OpenMP and CPU counters each have a collector.",
            run->asked("cpu") ? "" : "cpu");
    showContent();
    m_table = std::make_shared<const RankTable>(std::move(figures.ranks));
    m_hang->setMessage(Severity::Error, figures.progress.namesRank ? toQt(figures.progress.verdict) : "");
    m_verdict->fill(*run, m_table);
    m_verdictCard->setVisible(m_table->rows.size() > 1);
    m_mapCard->setVisible(m_table->verdict.balance > Balance::TooFew && !figures.steps.cells.empty());
    m_mapCard->setTitle(figures.steps.stepsInColumn != 0 ? "Ranks by steps" : "Ranks over time");
    m_mapCard->setNote(run->digests.empty() ? "click a cell for its timeline"
                                            : "click a cell to open that rank's recording");
    m_map->setMap(has[Ranks] ? std::make_shared<const RankSteps>(std::move(figures.steps)) : nullptr, m_table);

    m_list->fill(run, m_table);
    fillTable(*m_tables[Collectives], columns().collectives, run, std::move(figures.collectives));
    fillTable(*m_tables[Mpi], columns().mpi, run, std::move(figures.mpi));
    fillTable(*m_tables[OpenMp], columns().openMp, run, std::move(figures.openMp));
    fillTable(*m_tables[Threads], columns().threads, run, std::move(figures.threads));
    fillTable(*m_tables[AtTheEnd], columns().progress, run, std::move(figures.progress.rows));
    m_tables[Mpi]->setPlaceholder(whyEmpty(*run, "MPI calls", "mpi"));
    m_tables[OpenMp]->setPlaceholder(whyEmpty(*run, "OpenMP regions", "openmp"));
    m_tables[Threads]->setPlaceholder(whyEmpty(*run, "CPU counters", "cpu"));
    showTab(m_hasChosenTab               ? m_views->currentIndex()
            : figures.progress.namesRank ? AtTheEnd
                                         : static_cast<int>(first - has.begin()));
}

} // namespace wg::ui
