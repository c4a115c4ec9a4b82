#include "ui/operators/operators_page.h"

#include "core/base/units.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/kit/widgets/stacked_bar.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/operators/operator_details.h"
#include "ui/operators/operator_look.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QSplitter>

namespace wg::ui {
namespace {

constexpr int moduleColumn = 1;

/// Modules with this much of the GPU time begin open.
constexpr double openShare = 0.3;

const FieldColumns<OperatorTotal>& operatorColumns()
{
    static const FieldColumns<OperatorTotal> columns(operatorFields(), {{"name"},
                                                                        {"module", 200},
                                                                        {"share", 116},
                                                                        {"gpu_ns", 88},
                                                                        {"count", 72},
                                                                        {"tflops_per_second", 80},
                                                                        {"compute_share", 78},
                                                                        {"memory_share", 88}});
    return columns;
}

const FieldColumns<ModuleTotal>& moduleColumns()
{
    static const FieldColumns<ModuleTotal> columns(moduleFields(), {{"label"},
                                                                    {"class", 220},
                                                                    {"share", 140},
                                                                    {"forward_ns", 92},
                                                                    {"backward_ns", 96},
                                                                    {"own_ns", 88},
                                                                    {"tflops_per_second", 88}});
    return columns;
}

/// Lists a tree, parents first.
template <class Total>
void appendRows(const std::vector<Total>& totals, int parent, const auto& keyOf, std::vector<const Total*>& rows,
                std::vector<TreeRow>& tree)
{
    for (const Total& total : totals) {
        rows.push_back(&total);
        tree.push_back({parent, keyOf(total), std::is_same_v<Total, ModuleTotal> && total.share >= openShare});
        appendRows(total.children, static_cast<int>(rows.size()) - 1, keyOf, rows, tree);
    }
}

} // namespace

struct OperatorsPage::Shown {
    RunPtr run;
    std::string scope;
    OperatorTotals totals;
    std::vector<OperatorTotal> byInputs;
    std::vector<ModuleTotal> modules;
    std::optional<Roofline> roofs;
    std::optional<FlopsUtilisation> flops;
    bool hasWholeStep = true;
};

OperatorsPage::OperatorsPage(Document& document)
    : Page(document), m_job(document), m_summary(new Card(" ")), m_categories(new StackedBar),
      m_tableCard(new Card("Operators", Card::Padding::Flush)), m_search(makeSearchField("Find a name or a shape")),
      m_table(new TableView("operators", operatorColumns().columns())), m_details(new OperatorDetails(document)),
      m_roofline(new Chart("operator-roofline"))
{
    setLiveInterval(1000);
    scrollWhenShort();
    m_summary->body().addWidget(m_categories);
    m_search->setFixedWidth(200);
    m_tableCard->addTool(new SegmentedControl(
        {{"Shapes", "One row for each operator and its inputs, the longest first."},
         {"Tree", "Category, operator and inputs."},
         {"Modules", "The models, and the modules inside them."}},
        [this](int view) {
            m_view = static_cast<View>(view);
            m_table->setColumns(m_view == View::Modules ? moduleColumns().columns() : operatorColumns().columns());
            if (m_shown)
                fill();
        }));
    m_tableCard->addTool(m_search);
    m_tableCard->body().addWidget(m_table);
    auto* rooflineCard = new Card("Roofline");
    rooflineCard->setNote("from shapes, with no counters");
    rooflineCard->body().addWidget(m_roofline);

    QSplitter* below = makeSplitter(Qt::Horizontal, "operator-details");
    for (Card* card : std::initializer_list<Card*>{m_details, rooflineCard}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        below->addWidget(card);
    }
    below->setSizes({5000, 5000});
    QSplitter* all = makeSplitter(Qt::Vertical, "operators");
    all->addWidget(m_tableCard);
    all->addWidget(below);
    all->setSizes({6000, 4000});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_summary);
    layout->addWidget(all, 1);
    setFocusProxy(m_table);

    connect(m_search, &QLineEdit::textChanged, m_table, &TableView::setFilter);
    connect(m_table, &TableView::rowChosen, this, &OperatorsPage::choose);
    connect(m_table, &TableView::rowActivated, this, [this] {
        if (m_view != View::Modules && selection().kernel.valid())
            this->document().showPage("kernels");
    });
}

void OperatorsPage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void OperatorsPage::refresh(Changes changes)
{
    if (!changes.data()) {
        if (m_shown)
            changes.theme ? fill() : followSelection();
        return;
    }
    m_job.start(
        changes,
        [selected = selection().range, choice = document().stepChoice()](const Run& run) {
            const Model& model = Model::of(run, choice);
            const bool isSteady = !selected && !model.steps().empty();
            const std::vector<OperatorLaunches> launches =
                operatorLaunches(run, isSteady ? model.steps().steadyRange : selected.value_or(TimeRange::all()));
            Shown shown{.scope = isSteady   ? formatCounted(model.steps().countInSteadyRange(), "steady step")
                                 : selected ? "the selected time"
                                            : "the whole run",
                        .totals = operatorTotals(run, launches),
                        .modules = moduleTotals(run, launches),
                        .flops = selected ? std::nullopt : flopsUtilisation(model)};
            shown.hasWholeStep = hasWholeDetailedStep(model);
            shown.byInputs = shown.totals.byInputs();
            shown.roofs = roofsOf(run, shown.byInputs);
            return shown;
        },
        [this](const RunPtr& run, Shown shown) {
            shown.run = run;
            m_shown = std::make_shared<const Shown>(std::move(shown));
            fill();
        });
}

void OperatorsPage::clear()
{
    m_table->clear();
    m_details->clear();
    m_roofline->setMessage({});
    m_operatorRows.clear();
    m_moduleRows.clear();
    m_shown.reset();
}

void OperatorsPage::fill()
{
    const Run& run = *m_shown->run;
    if (!m_shown->totals.categories.empty())
        showContent();
    else if (selection().range && hasOperators(run))
        showEmpty("No operators in this range", "No GPU work that has an operator starts in the selected time range.");
    else
        showEmpty(run.state == RunState::Growing ? "Waiting for operators" : "No operators in this run",
                  toQt(whyNoOperators(run)), run.wasImported() || run.asked("operators") ? "" : "operators");
    fillSummary();
    fillTable();
    followSelection();
}

void OperatorsPage::fillSummary()
{
    const OperatorTotals& totals = m_shown->totals;
    std::vector<StackedBar::Part> parts;
    for (const OperatorTotal& category : totals.categories)
        parts.push_back({categoryName(category.category), static_cast<double>(category.gpuNs),
                         durationText(category.gpuNs), categoryColor(category.category)});
    m_categories->setParts(std::move(parts), static_cast<double>(totals.allGpuNs));

    const std::optional<FlopsUtilisation>& flops = m_shown->flops;
    std::string note = "GPU time in " + m_shown->scope;
    if (flops)
        note = formatQuantity(flops->flopsPerSecond, "FLOP/s") +
               (flops->uncountedShare > notableUncountedShare
                    ? ", but the FLOPs of " + formatPercent(flops->uncountedShare) + " of the time are not known. "
                    : ". ") +
               note;
    m_summary->setTitle(flops && flops->mfu
                            ? (flops->uncountedShare > notableUncountedShare ? "MFU at least " : "MFU ") +
                                  percentText(*flops->mfu)
                            : "By category");
    m_summary->setNote(toQt(note));
    m_summary->setToolTip(plainToolTip(toQt(flopsFields()[2].column.help)));
    const double named =
        static_cast<double>(totals.namedNs) / static_cast<double>(std::max<DurationNs>(totals.allGpuNs, 1));
    m_tableCard->setNote(percentText(named) + " of GPU time" +
                         (totals.carriedNs > 0
                              ? (m_shown->hasWholeStep ? "; carried over from detailed steps"
                                                       : "; carried over from less than a step, so some may be missing")
                              : ""));
}

void OperatorsPage::fillTable()
{
    m_operatorRows.clear();
    m_moduleRows.clear();
    std::vector<TreeRow> tree;
    m_table->setPlaceholder(m_view == View::Modules && m_shown->modules.empty() ? "No GPU work here has a module."
                                                                                : "Nothing matches the search.");
    if (m_view == View::Modules) {
        appendRows(
            m_shown->modules, -1, [](const ModuleTotal& row) { return toQt(row.root) + '/' + toQt(row.name); },
            m_moduleRows, tree);
        return m_table->setTreeRows(std::move(tree), [shown = m_shown, rows = m_moduleRows](int row, int column) {
            return moduleColumns().cell(*shown->run, *rows[static_cast<std::size_t>(row)], column);
        });
    }
    appendRows(
        m_view == View::Tree ? m_shown->totals.categories : m_shown->byInputs, -1,
        [](const OperatorTotal& row) { return toQt(row.key()); }, m_operatorRows, tree);
    const auto cells = [shown = m_shown, rows = m_operatorRows, isTree = m_view == View::Tree](int index, int column) {
        const OperatorTotal& row = *rows[static_cast<std::size_t>(index)];
        if (column == moduleColumn)
            return row.children.empty() ? moduleCell(*shown->run, row) : TableCell();
        TableCell cell = column == 0 ? operatorCell(row) : operatorColumns().cell(*shown->run, row, column);
        if (column == 0 && isTree && !row.inputs.name.empty()) {
            const QString inputs = toQt(describeTensors(row.inputs));
            cell = {.text = !row.children.empty() ? cell.text
                            : inputs.isEmpty()    ? "(no shapes)"
                                                  : inputs,
                    .fullText = cell.text};
        }
        for (BarSegment& segment : cell.bar)
            segment.color = categoryColor(row.category);
        return cell;
    };
    m_view == View::Tree ? m_table->setTreeRows(std::move(tree), cells)
                         : m_table->setRows(m_operatorRows.size(), cells);
}

void OperatorsPage::followSelection()
{
    // The chosen operator, or else the one in which the chosen kernel has the most time, or else the longest.
    const auto timeIn = [&](const OperatorTotal* row) {
        const auto kernel =
            std::ranges::find(row->kernels, selection().kernel, [](const auto& entry) { return entry.first; });
        return std::tuple(row->key() == selection().operation, row->children.empty(),
                          kernel != row->kernels.end() ? kernel->second : 0, row->gpuNs);
    };
    std::string marked = selection().operation;
    if (const auto best = std::ranges::max_element(m_operatorRows, {}, timeIn); best != m_operatorRows.end()) {
        const int row = static_cast<int>(best - m_operatorRows.begin());
        m_table->setCurrentRow(row, row != m_table->currentRow());
        m_details->showOperator(m_shown->run, **best);
        marked = (*best)->key();
    } else if (!m_moduleRows.empty()) {
        m_details->showModule(m_shown->run,
                              *m_moduleRows.at(static_cast<std::size_t>(std::max(m_table->currentRow(), 0))));
    } else {
        m_details->clear();
    }
    if (m_shown->roofs)
        m_roofline->setPlot(operatorRoofline(*m_shown->run, *m_shown->roofs, m_shown->byInputs, marked, document()));
    else
        m_roofline->setMessage("It needs the shapes and types of matrix products, convolutions or attention, and a GPU "
                               "whose peaks are known.");
}

void OperatorsPage::choose(int row)
{
    if (m_view == View::Modules)
        m_details->showModule(m_shown->run, *m_moduleRows.at(static_cast<std::size_t>(row)));
    else
        selectOperator(document(), *m_operatorRows.at(static_cast<std::size_t>(row)));
}

} // namespace wg::ui
