#include "ui/kernels/kernels_page.h"

#include "core/analysis/time/notices.h"
#include "core/base/units.h"
#include "core/tables/event_tables.h"
#include "core/tables/kernel_tables.h"
#include "ui/kernels/kernel_details.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/page/kernel_table_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QSplitter>

namespace wg::ui {
namespace {

constexpr int mostVariantsShown = 3;

const FieldColumns<KernelRow>& nameColumns()
{
    static const FieldColumns<KernelRow> columns(kernelTotalFields(), {{"short_name"},
                                                                       {"share", 140},
                                                                       {"total_ns", 82},
                                                                       {"count", 92},
                                                                       {"median_ns", 82},
                                                                       {"min_ns", 78},
                                                                       {"max_ns", 78},
                                                                       {"variants", 82}});
    return columns;
}

const FieldColumns<KernelRow>& variantColumns()
{
    static const FieldColumns<KernelRow> columns(kernelFields(), {{"grid"},
                                                                  {"block"},
                                                                  {"gpu_fill", 82},
                                                                  {"share", 140},
                                                                  {"total_ns", 82},
                                                                  {"count", 92},
                                                                  {"median_ns", 82},
                                                                  {"min_ns", 78},
                                                                  {"max_ns", 78}});
    return columns;
}

/// The tabs after the first.
struct TotalsTab {
    const char* title;
    const char* placeholder;
    NamedTotals (*totals)(const Run&, TimeRange);
    FieldColumns<NamedTotal> columns;
};

const std::array<TotalsTab, 3>& totalsTabs()
{
    static const std::array<TotalsTab, 3> tabs{{
        {"CUDA calls",
         "No CUDA call matches the search and the selected time range.",
         callTotals,
         {callFields(), {{"name"}, {"total_ns", 96}, {"count", 96}, {"median_ns", 96}, {"max_ns", 96}}}},
        {"NVTX ranges",
         "No NVTX range matches the search and the selected time range.",
         rangeTotals,
         {rangeFields(),
          {{"name"}, {"total_ns", 96}, {"gpu_ns", 96}, {"count", 96}, {"median_ns", 96}, {"max_ns", 96}}}},
        {"Copies",
         "No copy matches the search and the selected time range.",
         copyTotals,
         {copyFields(),
          {{"name"},
           {"total_ns", 96},
           {"bytes", 96},
           {"bytes_per_second", 96},
           {"count", 96},
           {"median_ns", 96},
           {"max_ns", 96}}}},
    }};
    return tabs;
}

void setKernelRows(KernelTableView& view, const FieldColumns<KernelRow>& columns, const RunPtr& run,
                   std::vector<KernelRow> rows)
{
    std::vector<KernelId> kernels(rows.size());
    std::ranges::transform(rows, kernels.begin(), &KernelRow::kernel);
    view.setKernels(std::move(kernels), columns.cells(run, std::move(rows)));
}

} // namespace

QString whyNoWork(const Run& run)
{
    if (run.state == RunState::Growing)
        return "It appears here as soon as the program starts some.";
    const std::vector<NoticeRecord> notices = noticesOf(run);
    if (!notices.empty() && notices.front().severity != Severity::Info)
        return toQt(notices.front().message);
    if (run.asked("mpi") || run.asked("openmp") || run.asked("cpu"))
        return "The program launched no kernel. Its MPI calls, OpenMP regions and CPU counters are on the Ranks page "
               "and the timeline.";
    return notices.empty() ? "The program launched no kernel while it was being recorded."
                           : toQt(notices.front().message);
}

KernelsPage::KernelsPage(Document& document)
    : Page(document), m_job(document), m_card(new Card("All kernels", Card::Padding::Flush)),
      m_search(makeSearchField("Find by name")),
      m_names(new KernelTableView(document, "kernels", nameColumns().columns(), KernelTableView::Rows::Names)),
      m_totals(new TableView("totals", {})), m_variantsCard(new Card("Variants", Card::Padding::Flush)),
      m_variants(new KernelTableView(document, "kernel-variants", variantColumns().columns())),
      m_details(new KernelDetails(document))
{
    scrollWhenShort();
    std::vector<SegmentedControl::Choice> tabs{{"Kernels"}};
    for (const TotalsTab& tab : totalsTabs())
        tabs.push_back({tab.title});
    m_search->setFixedWidth(220);
    m_card->addTool(new SegmentedControl(tabs, [this](int tab) { showTab(tab); }));
    m_card->addTool(m_search);
    m_card->body().addWidget(m_names);
    m_card->body().addWidget(m_totals);
    m_names->setPlaceholder("No kernel matches the search and the selected time range.");
    m_names->setMinimumHeight(5 * spacing::rowHeight);
    m_totals->hide();
    m_variantsCard->body().addWidget(m_variants);
    m_variantsCard->hide();

    auto* tables = new QWidget;
    auto* column = new QVBoxLayout(tables);
    column->setContentsMargins({});
    column->setSpacing(spacing::medium);
    column->addWidget(m_card, 1);
    column->addWidget(m_variantsCard);
    QSplitter* splitter = makeSplitter(Qt::Vertical, "kernels");
    splitter->addWidget(tables);
    splitter->addWidget(m_details);
    splitter->setSizes({620, 380});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->addWidget(splitter);
    setFocusProxy(m_names);

    for (TableView* view : std::initializer_list<TableView*>{m_names, m_totals})
        connect(m_search, &QLineEdit::textChanged, view, &TableView::setFilter);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { setFocus(); });
    for (const TableView* view : {m_names, m_variants})
        connect(view, &TableView::rowActivated, this,
                [this] { this->document().revealKernel(m_names->focusedKernel()); });
}

void KernelsPage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void KernelsPage::showTab(int tab)
{
    m_tab = tab;
    m_names->setVisible(tab == 0);
    m_details->setVisible(tab == 0);
    m_totals->setVisible(tab != 0);
    m_variantsCard->hide();
    setFocusProxy(tab == 0 ? m_names : m_totals);
    if (tab != 0) {
        const TotalsTab& shown = totalsTabs().at(static_cast<std::size_t>(tab) - 1);
        m_totals->setColumns(shown.columns.columns());
        m_totals->setPlaceholder(shown.placeholder);
        m_card->setTitle(shown.title);
    } else {
        m_card->setTitle("All kernels");
    }
    if (run())
        refresh({.range = true});
}

void KernelsPage::refresh(Changes changes)
{
    if (run()->kernels.empty() && (run()->eventCount == 0 || run()->state == RunState::Growing))
        return showEmpty(run()->state == RunState::Growing ? "Waiting for GPU work" : "No kernels", whyNoWork(*run()));
    showContent();
    if (m_tab != 0 && changes.data())
        loadTotals(changes);
    else if (changes.data())
        loadKernels(changes);
    else if (m_tab == 0)
        showFocusedKernel(changes);
}

void KernelsPage::loadKernels(Changes changes)
{
    m_job.start(
        changes,
        [range = selection().rangeOrAll()](const Run& run) {
            return std::pair(kernelTotals(run, range), kernelTable(run, range));
        },
        [this, changes](const RunPtr& run, std::pair<KernelTable, KernelTable> tables) {
            m_card->setNote(toQt(formatCounted(tables.first.rows.size(), "name") + ", " +
                                 formatCounted(tables.second.rows.size(), "variant")));
            m_shownRun = run;
            m_variantRows = std::move(tables.second.rows);
            setKernelRows(*m_names, nameColumns(), run, std::move(tables.first.rows));
            showFocusedKernel(changes);
        });
}

void KernelsPage::loadTotals(Changes changes)
{
    const TotalsTab& tab = totalsTabs().at(static_cast<std::size_t>(m_tab) - 1);
    m_job.start(
        changes, [range = selection().rangeOrAll(), totals = tab.totals](const Run& run) { return totals(run, range); },
        [this, &tab](const RunPtr& run, NamedTotals totals) {
            const std::size_t count = totals.rows.size();
            m_card->setNote(toQt(formatCounted(count, "name")));
            m_totals->setRows(count, tab.columns.cells(run, std::move(totals.rows)));
        });
}

void KernelsPage::showFocusedKernel(Changes changes)
{
    const KernelId focused = m_names->focusedKernel();
    m_details->showKernel(focused, changes);
    std::vector<KernelRow> rows;
    if (m_shownRun && focused.index() < m_shownRun->kernels.size()) {
        const Run& shown = *m_shownRun;
        std::ranges::copy_if(m_variantRows, std::back_inserter(rows),
                             [&](const KernelRow& row) { return shown[row.kernel].name == shown[focused].name; });
        m_variantsCard->setNote(toQt(formatCounted(rows.size(), "launch shape")) + " of " +
                                withShortWords(shortNameOf(shown, focused), 80));
    }
    m_variantsCard->setVisible(rows.size() > 1);
    setKernelRows(*m_variants, variantColumns(), m_shownRun, std::move(rows));
    m_variants->fitHeight(mostVariantsShown);
}

void KernelsPage::clear()
{
    m_details->clear();
    m_totals->clear();
    m_variantsCard->hide();
    m_variantRows.clear();
    m_shownRun.reset();
}

} // namespace wg::ui
