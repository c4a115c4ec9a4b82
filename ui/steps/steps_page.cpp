#include "ui/steps/steps_page.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/step_tables.h"
#include "ui/kernels/kernels_page.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/steps/critical_path_card.h"
#include "ui/steps/phase_parts.h"
#include "ui/steps/step_bars.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace wg::ui {
namespace {

constexpr std::size_t mostBars = 500;

const FieldColumns<StepDifference>& differenceColumns()
{
    static const FieldColumns<StepDifference> columns(
        stepDifferenceFields(), {{"short_name"}, {"typical_ns", 82}, {"chosen_ns", 86}, {"extra_ns", 90}});
    return columns;
}

/// The step in which the selected time begins, or else the slowest steady one.
std::size_t chosenStep(const Steps& steps, std::optional<TimeRange> selected)
{
    return (selected ? steps.bounds.stepAt(selected->begin) : std::nullopt).value_or(steps.slowest);
}

} // namespace

struct StepsPage::Loaded {
    const Steps* steps = nullptr;
    bool hasWork = false;
    StepSplits splits;
    std::vector<std::string> limits;
};

struct StepsPage::Chosen {
    const Steps* steps = nullptr;
    StepSplits splits; ///< Of that one step.
    std::vector<StepDifference> differences;
};

StepsPage::StepsPage(Document& document)
    : Page(document), m_stepsJob(document), m_chosenJob(document), m_limits(new Banner), m_stepsCard(new Card("Steps")),
      m_level(new QComboBox), m_bars(new StepBars),
      m_noSteps(makeParagraph("No loop holds much of this run's work. If the program has steps, put an NVTX range "
                              "around each, and name it \"step\".",
                              Tone::Muted)),
      m_comparisonCard(new Card({}, Card::Padding::Flush)), m_chosenName(makeElidedLabel({}, Font::Strong)),
      m_chosenBar(new StackedBar), m_typicalName(makeElidedLabel({}, Font::Strong)), m_typicalBar(new StackedBar),
      m_differences(new TableView("step-differences", differenceColumns().columns())),
      m_path(new CriticalPathCard(document))
{
    setLiveInterval(1000);
    m_level->setAccessibleName("What a step is");
    m_level->setToolTip(plainToolTip("What every page takes as a step."));
    m_level->setPlaceholderText("Choose a loop to take as the step");
    m_level->setFixedWidth(480);
    m_stepsCard->addTool(m_level);
    m_stepsCard->body().addWidget(m_bars, 1);
    m_stepsCard->body().addWidget(m_noSteps);

    auto* bars = new QVBoxLayout;
    bars->setContentsMargins(spacing::large, 0, spacing::large, spacing::small);
    bars->setSpacing(2);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_chosenName, m_chosenBar, m_typicalName, m_typicalBar})
        bars->addWidget(widget);
    bars->insertSpacing(2, spacing::small);
    QToolButton* reveal = makeLinkButton("Show on the timeline");
    m_comparisonCard->setTitle("Beside a typical step");
    m_comparisonCard->addTool(reveal);
    m_comparisonCard->body().addLayout(bars);
    m_comparisonCard->body().addWidget(m_differences, 1);

    auto* lower = new QHBoxLayout;
    lower->setSpacing(spacing::medium);
    for (Card* card : std::initializer_list<Card*>{m_comparisonCard, m_path}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        lower->addWidget(card, 1);
    }
    auto* board = new QWidget;
    auto* column = new QVBoxLayout(board);
    column->setContentsMargins({});
    column->setSpacing(spacing::medium);
    column->addWidget(m_limits);
    column->addWidget(m_stepsCard, 2);
    column->addLayout(lower, 4);
    for (QWidget* table : {m_differences, m_path->findChild<TableView*>()}) {
        table->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
        table->setMinimumHeight(4 * spacing::rowHeight);
    }
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->addWidget(makeScrollable(board));
    setFocusProxy(m_bars);
    m_limits->hide();

    connect(m_level, &QComboBox::activated, this, [&document](int level) { document.chooseSteps({.level = level}); });
    connect(m_bars, &StepBars::chosen, this,
            [this](std::size_t step) { this->document().selectRange(m_steps->bounds[step]); });
    connect(m_bars, &StepBars::activated, this,
            [this](std::size_t step) { this->document().revealRange(m_steps->bounds[step]); });
    connect(reveal, &QToolButton::clicked, this, [this] {
        if (m_steps)
            this->document().revealRange(m_steps->bounds[chosenStep(*m_steps, selection().range)]);
    });
    connect(m_differences, &TableView::rowChosen, this, [this](int row) {
        if (const KernelId kernel = m_differingKernels[static_cast<std::size_t>(row)]; kernel.valid())
            this->document().selectKernel(kernel);
    });
}

void StepsPage::refresh(Changes changes)
{
    if (changes.newRun || changes.grew || changes.steps) {
        m_stepsJob.start(
            changes,
            [choice = document().stepChoice()](const Run& run) {
                const Model& model = Model::of(run, choice);
                StepLevels::of(run);
                const bool hasSteps = !model.steps().empty();
                return Loaded{hasSteps ? &model.steps() : nullptr, model.coverage().busiest() != nullptr,
                              hasSteps ? splitSteps(model, mostBars) : StepSplits(), model.limits()};
            },
            [this](const RunPtr& run, Loaded loaded) { fill(run, std::move(loaded)); });
        m_path->refresh(changes);
    }
    if (changes.data() || changes.theme)
        compareChosen(changes);
}

void StepsPage::fill(const RunPtr& run, Loaded loaded)
{
    if (!loaded.steps && !loaded.hasWork)
        return showEmpty(run->state == RunState::Growing ? "Waiting for GPU work" : "No GPU work was recorded",
                         whyNoWork(*run));
    showContent();
    m_shownRun = run;
    m_steps = loaded.steps;
    m_limits->setMessage(Severity::Info, toQt(join(loaded.limits, " ")));
    m_limits->setVisible(!loaded.limits.empty());
    fillLevels(*run);
    m_bars->setSteps(run, m_steps, std::move(loaded.splits));
    m_bars->setVisible(m_steps != nullptr);
    m_comparisonCard->setVisible(m_steps != nullptr);
    m_noSteps->setVisible(m_steps == nullptr);
    m_stepsCard->setMaximumHeight(m_steps ? QWIDGETSIZE_MAX : 110);
    m_stepsCard->setNote(m_steps ? toQt(describeSpread(*m_steps)) : "");
    if (m_steps)
        m_bars->setChosen(chosenStep(*m_steps, selection().range));
}

void StepsPage::fillLevels(const Run& run)
{
    const StepLevels& levels = StepLevels::of(run);
    if (m_level->view()->isVisible())
        return;
    m_level->clear();
    for (const StepLevel& level : levels.all) {
        constexpr int frameWidth = 48;
        const bool isPattern = std::holds_alternative<Loop>(level.by); // Its rounds are counted once it is chosen.
        const QString text = toQt((isPattern ? "about " : "") + formatCount(level.count()) + " × " +
                                  printable(level.describe(run)).substr(0, 200));
        m_level->addItem(m_level->fontMetrics().elidedText(text, Qt::ElideMiddle, m_level->width() - frameWidth));
        m_level->setItemData(m_level->count() - 1, plainToolTip(text), Qt::ToolTipRole);
    }
    const std::optional<std::size_t> chosen =
        document().stepChoice().level ? document().stepChoice().level : levels.automatic;
    m_level->setCurrentIndex(chosen ? static_cast<int>(*chosen) : -1);
    m_level->setVisible(!levels.all.empty());
}

void StepsPage::compareChosen(Changes changes)
{
    m_chosenJob.start(
        changes,
        [choice = document().stepChoice(), selected = selection().range](const Run& run) {
            const Model& model = Model::of(run, choice);
            if (model.steps().empty())
                return Chosen();
            const std::size_t step = chosenStep(model.steps(), selected);
            return Chosen{&model.steps(), splitStep(model, step), compareWithTypical(model, step)};
        },
        [this](const RunPtr& run, Chosen chosen) { fillComparison(run, std::move(chosen)); });
}

void StepsPage::fillComparison(const RunPtr& run, Chosen chosen)
{
    if (!chosen.steps)
        return;
    const Steps& steps = *chosen.steps;
    const StepSplit& split = chosen.splits.steps.front();
    const auto name = [&](std::size_t step, const QString& what) {
        return QString("Step %1, %2: %3").arg(toQt(formatCount(step)), what, durationText(steps.durationNs(step)));
    };
    m_chosenName->setText(name(split.step, split.step == steps.slowest  ? "the slowest"
                                           : steps.isSteady(split.step) ? "selected"
                                                                        : stepKindName(steps.kinds[split.step])));
    m_typicalName->setText(name(steps.typical, "typical"));
    // Both on one scale, so that the longer step has the longer bar.
    const auto longerNs = static_cast<double>(std::max(steps.durationNs(split.step), steps.durationNs(steps.typical)));
    m_chosenBar->setParts(phaseParts(chosen.splits, split), longerNs);
    m_typicalBar->setParts(phaseParts(chosen.splits, chosen.splits.typical), longerNs);
    m_bars->setChosen(split.step);

    m_differingKernels.resize(chosen.differences.size());
    std::ranges::transform(chosen.differences, m_differingKernels.begin(), &StepDifference::kernel);
    m_differences->setCurrentRow(-1);
    m_differences->setRows(m_differingKernels.size(), differenceColumns().cells(run, std::move(chosen.differences)));
}

void StepsPage::clear()
{
    m_steps = nullptr;
    m_shownRun.reset();
    m_bars->setSteps({}, nullptr, {});
    m_differences->clear();
    m_path->clear();
}

} // namespace wg::ui
