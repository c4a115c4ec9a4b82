#include "ui/memory/memory_page.h"

#include "core/advice/advice.h"
#include "core/analysis/memory/memory_growth.h"
#include "core/analysis/memory/out_of_memory.h"
#include "core/analysis/time/summary.h"
#include "core/base/system/file.h"
#include "core/base/units.h"
#include "core/tables/memory_tables.h"
#include "ui/flame/flame_look.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/charts/chart.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/kit/widgets/stacked_bar.h"
#include "ui/kit/widgets/table_view.h"
#include "ui/memory/memory_plot.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>
#include <future>

namespace wg::ui {
namespace {

constexpr int ownerColumn = 0;
constexpr int categoryColumn = 1;
constexpr int sizeColumn = 3;

const FieldColumns<MemoryOwner>& ownerColumns()
{
    static const FieldColumns<MemoryOwner> columns(
        memoryOwnerFields(),
        {{"owner"}, {"category", 150}, {"share", 150}, {"bytes", 110}, {"count", 80}, {"allocator", 150}});
    return columns;
}

std::vector<TableColumn> growthColumns()
{
    std::vector<TableColumn> columns = ownerColumns().columns();
    columns[sizeColumn - 1].title = "Of growth";
    columns[sizeColumn - 1].toolTip = "Of the growth whose owners were recorded.";
    columns[sizeColumn].title = "Each step";
    columns[sizeColumn].toolTip = "Its share of the measured growth.";
    columns[sizeColumn + 1].toolTip = "How many more of them were recorded at the end than at the start.";
    return columns;
}

void fillTable(TableView& table, const RunPtr& run, std::vector<MemoryOwner> owners)
{
    const std::size_t count = owners.size();
    table.setRows(count, [run, owners = std::move(owners)](int row, int column) {
        const MemoryOwner& owner = owners[static_cast<std::size_t>(row)];
        TableCell cell = ownerColumns().cell(*run, owner, column);
        if (column == categoryColumn)
            cell = {.text = memoryCaption(owner.category), .swatch = memoryColor(owner.category)};
        if (column == ownerColumn && owner.line.valid())
            cell.toolTip = toQt(describeStack(*run, owner.stack) + '\n' + (*run)[owner.line].file);
        cell.muted = cell.muted || (column == ownerColumn && !owner.stack.valid());
        for (BarSegment& segment : cell.bar)
            segment.color = memoryColor(owner.category);
        return cell;
    });
}

/// From shortly before the first allocation: importing a framework can take most of a short run.
TimeRange rangeOf(const MemoryUse& use)
{
    TimeRange range = use.run().span;
    if (!use.curve().empty()) {
        const TimeRange used{use.curve().front().timeNs,
                             std::max(use.curve().back().timeNs, use.curve().front().timeNs + 1)};
        range.begin = std::max(range.begin, used.begin - (use.run().wasImported() ? 0 : used.length() / 50));
        if (use.run().state != RunState::Growing && use.curve().size() > 2)
            range.end = std::min(range.end, used.end + used.length() / 50 + 1);
    }
    range.end = std::max(range.end, range.begin + 1);
    return range;
}

} // namespace

struct MemoryPage::Shown {
    RunPtr run;
    const MemoryUse* use = nullptr; ///< Null if the run has no allocations.
    TimeRange range;
    std::vector<MemoryPoint> columns;
    const char* moment = "";
    MemoryOwners held;
    std::optional<std::int64_t> largestFreeBytes;
    std::shared_ptr<const Flame> flame;
    std::optional<MemoryGrowth> growth;
    std::vector<Finding> findings;

    static Shown of(const Model& model, std::size_t log, std::optional<TimeRange> selected,
                    std::optional<TimeNs> chosenNs);
};

MemoryPage::Shown MemoryPage::Shown::of(const Model& model, std::size_t log, std::optional<TimeRange> selected,
                                        std::optional<TimeNs> chosenNs)
{
    const Run& run = model.run();
    auto steps = std::async(std::launch::async, [&] { model.steps(); }); // As slow as the next line.
    const std::vector<MemoryUse>& uses = MemoryUse::of(run);
    const auto chosen = std::ranges::find(uses, log < run.memory.size() ? &run.memory[log] : nullptr,
                                          [](const MemoryUse& use) { return &use.log(); });
    const MemoryUse& use = chosen != uses.end() ? *chosen : uses.front();
    Shown shown{.use = &use, .range = selected && !selected->empty() ? *selected : rangeOf(use)};
    shown.columns = memoryColumns(use, shown.range);
    if (chosenNs || selected) {
        // A click means the column under it, which shows its highest moment.
        const DurationNs reachNs = shown.range.length() / std::ssize(shown.columns) / 2 + 1;
        const auto points = use.curveIn(chosenNs ? TimeRange{*chosenNs - reachNs, *chosenNs + reachNs} : shown.range);
        MemoryPoint point = points.empty() ? MemoryPoint() : std::ranges::max(points, {}, &MemoryPoint::allocatedBytes);
        shown.held = ownersAt(use, point);
        shown.held.point.timeNs = chosenNs.value_or(std::max(point.timeNs, shown.range.begin));
        shown.moment = chosenNs ? "At the chosen moment" : "At the peak of the selected time";
    } else if (const std::optional<OutOfMemory>& end = outOfMemoryOf(use)) {
        shown.held = end->held;
        shown.moment = "When it ran out";
    } else {
        shown.held = ownersAtPeak(use);
        shown.moment = "At the peak";
    }
    shown.largestFreeBytes = freeBlocksAt(use, shown.held.point).largestBytes;
    shown.flame = std::make_shared<const Flame>(flameOfBytes(run, shown.held.stacks, {.detail = FlameDetail::OwnCode}));
    steps.get();
    shown.growth = growthOf(model, use);
    shown.findings = memoryFindings(model);
    return shown;
}

MemoryPage::MemoryPage(Document& document)
    : Page(document), m_job(document), m_banner(new Banner), m_chartCard(new Card(" ")), m_processes(new QComboBox),
      m_reset(makeLinkButton("Back to the peak")), m_chart(new Chart("memory")), m_parts(new StackedBar),
      m_ownersCard(new Card(" ", Card::Padding::Flush)), m_search(makeSearchField("Find a line or a module")),
      m_views(new QStackedWidget), m_owners(new TableView("memory-owners", ownerColumns().columns())),
      m_flame(new FlameView), m_growth(new TableView("memory-growth", growthColumns()))
{
    setLiveInterval(1000);
    scrollWhenShort();
    m_flame->setObjectName("memory-flame");
    m_processes->setAccessibleName("Process and GPU");
    m_chartCard->addTool(m_reset);
    m_chartCard->addTool(m_processes);
    m_chartCard->body().addWidget(m_chart, 1);
    m_chartCard->body().addWidget(m_parts);
    for (QWidget* view : std::initializer_list<QWidget*>{m_owners, m_flame, m_growth})
        m_views->addWidget(view);
    m_ownersCard->addTool(new SegmentedControl({{"Owners", "What is alive, by the line that allocated it."},
                                                {"Flame graph", "The same by category and call stack."},
                                                {"Growth", "What grows from step to step."}},
                                               [this](int view) {
                                                   m_view = static_cast<View>(view);
                                                   m_views->setCurrentIndex(view);
                                                   if (m_shown && m_shown->use)
                                                       fillOwners();
                                               }));
    m_search->setFixedWidth(200);
    m_ownersCard->addTool(m_search);
    m_ownersCard->body().addWidget(m_views);

    QSplitter* both = makeSplitter(Qt::Vertical, "memory");
    both->addWidget(m_chartCard);
    both->addWidget(m_ownersCard);
    both->setSizes({5400, 4600});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_banner);
    layout->addWidget(both, 1);
    setFocusProxy(m_owners);

    connect(m_search, &QLineEdit::textChanged, this, [this](const QString& text) {
        m_owners->setFilter(text);
        m_growth->setFilter(text);
        if (m_shown && m_shown->use)
            fillOwners();
    });
    connect(m_processes, &QComboBox::activated, this, [this](int index) {
        m_log = static_cast<std::size_t>(index);
        startJob();
    });
    connect(m_reset, &QToolButton::clicked, this, [this] {
        m_chosenNs.reset();
        selection().range ? this->document().selectRange(std::nullopt) : startJob();
    });
}

void MemoryPage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void MemoryPage::refresh(Changes changes)
{
    if (changes.range)
        m_chosenNs.reset();
    // Each result reads all allocations, which would slow down the reading of a large file.
    if (changes.onlyGrew() && run()->state == RunState::Growing && document().state() == Document::State::Loading)
        return;
    if (changes.data())
        startJob(changes);
    else if (m_shown && changes.theme)
        fill();
}

void MemoryPage::startJob(Changes changes)
{
    m_job.start(
        changes,
        [choice = document().stepChoice(), log = m_log, selected = selection().range,
         chosenNs = m_chosenNs](const Run& run) {
            return run.memory.empty() ? Shown() : Shown::of(Model::of(run, choice), log, selected, chosenNs);
        },
        [this](const RunPtr& run, Shown shown) {
            shown.run = run;
            m_shown = std::make_shared<const Shown>(std::move(shown));
            fill();
        });
}

void MemoryPage::clear()
{
    m_owners->clear();
    m_growth->clear();
    m_flame->clear();
    m_chart->setMessage({});
    m_shown.reset();
    m_chosenNs.reset();
    m_log = SIZE_MAX;
}

void MemoryPage::fill()
{
    const Run& run = *m_shown->run;
    if (!m_shown->use)
        return showEmpty(run.state == RunState::Growing ? "Waiting for allocations" : "No allocations in this run",
                         toQt(whyNoMemory(run)));
    showContent();
    if (const auto count = static_cast<int>(run.memory.size());
        m_processes->count() != count || !m_processes->hasFocus()) {
        m_processes->clear();
        for (const MemoryLog& log : run.memory)
            m_processes->addItem(toQt(processLabel(run, log.process) + ", " + deviceLabel(run, log.device)));
    }
    m_processes->setCurrentIndex(static_cast<int>(&m_shown->use->log() - run.memory.data()));
    m_processes->setVisible(run.memory.size() > 1);
    m_reset->setVisible(m_chosenNs || selection().range);

    const bool isUnknown = m_shown->held.bytesOf(MemoryCategory::Unknown) > m_shown->held.point.allocatedBytes / 20;
    if (!m_shown->findings.empty()) {
        const Finding& finding = m_shown->findings.front();
        const QString place =
            finding.line != 0 ? " (" + toQt(fileName(finding.file)) + ':' + QString::number(finding.line) + ')' : "";
        m_banner->setMessage(outOfMemoryOf(*m_shown->use) ? Severity::Error : Severity::Warning,
                             toQt(finding.title) + place + '.');
        m_banner->setAction("See the fix", [this] { document().showPage("advice"); });
    } else {
        m_banner->setMessage(Severity::Info, isUnknown || m_shown->held.carriedFromNs
                                                 ? toQt(describeOwnerCoverage(run, m_shown->held))
                                                 : "");
        m_banner->setAction(couldNameMore(run) ? "Run again with this on" : "",
                            [this] { document().requestRunAgain("memory"); });
    }
    fillChart();
    fillOwners();
}

void MemoryPage::fillChart()
{
    const MemoryUse& use = *m_shown->use;
    const MemoryOwners& held = m_shown->held;
    QStringList others;
    if (use.peakSegmentBytes() > 0)
        others << bytesText(use.peakSegmentBytes()) + " reserved";
    // The chart and the owners have this part too, so they add up to more than the title.
    if (const std::int64_t outsideBytes = held.point.allocatedBytes - held.point.tensorBytes;
        use.hasTensors() && outsideBytes > 0)
        others << bytesText(outsideBytes) + " more outside PyTorch";
    const std::optional<std::int64_t> contextBytes = use.contextBytesAt(held.point.timeNs);
    if (contextBytes)
        others << bytesText(use.peakProcessBytes()) + " for the whole process";
    if (const std::uint64_t capacity = use.run()[use.log().device].memoryBytes; capacity > 0)
        others << "the GPU has " + toQt(formatBytes(static_cast<double>(capacity)));
    m_chartCard->setTitle("Peak of " + bytesText(use.peakAllocatedBytes()) +
                          (use.hasTensors() ? " allocated by PyTorch" : " allocated"));
    m_chartCard->setNote(others.join("; "));

    Plot plot = memoryPlot(use, m_shown->columns, m_shown->range, held.point.timeNs);
    plot.onSpan = [this](double from, double to) {
        document().selectRange(TimeRange{static_cast<TimeNs>(from), static_cast<TimeNs>(to) + 1});
    };
    plot.onPoint = [this](double x) {
        m_chosenNs = static_cast<TimeNs>(x);
        startJob();
    };
    m_chart->setPlot(std::move(plot));

    std::vector<StackedBar::Part> parts;
    const auto add = [&](const QString& label, std::int64_t bytes, const QColor& color, const QString& meaning) {
        parts.push_back({label, static_cast<double>(bytes), bytesText(bytes), color, meaning});
    };
    for (std::size_t i = 0; i < memoryCategoryCount; ++i) {
        const auto category = static_cast<MemoryCategory>(i);
        add(memoryCaption(category), held.bytesOf(category), memoryColor(category),
            category == MemoryCategory::Unknown ? "Allocated while stacks were not taken." : "");
    }
    add("Reserved, unused", held.point.unusedBytes(), unusedMemoryColor(),
        "PyTorch has taken it from the driver, and no tensor uses it.");
    add("Context", contextBytes.value_or(0), contextMemoryColor(),
        "The CUDA context, loaded code, and the spare memory of pools.");
    m_parts->setParts(std::move(parts));
}

void MemoryPage::fillOwners()
{
    const RunPtr& run = m_shown->run;
    const MemoryOwners& held = m_shown->held;
    const std::optional<MemoryGrowth>& growth = m_shown->growth;
    const bool grows = growth && growth->isSustained;
    if (m_view == View::Growth) {
        m_ownersCard->setTitle(grows ? "Grows by " + bytesText(std::llround(growth->bytesPerStep)) + " a step"
                                     : "Growth");
        m_ownersCard->setNote(growth ? "over " + toQt(formatCounted(growth->steps, "step")) : "");
    } else {
        QString note = durationText(held.point.timeNs) + " into the run";
        if (held.point.unusedBytes() > 0)
            note += "; largest free block " +
                    (m_shown->largestFreeBytes ? bytesText(*m_shown->largestFreeBytes) : "not known");
        m_ownersCard->setTitle(m_shown->moment);
        m_ownersCard->setNote(note);
    }
    m_owners->setPlaceholder(held.owners.empty() ? "Nothing is allocated at this moment."
                                                 : "Nothing matches the search.");
    fillTable(*m_owners, run, held.owners);

    std::vector<MemoryOwner> growing = grows ? growth->owners : std::vector<MemoryOwner>();
    m_growth->setPlaceholder(!growth           ? "The run has too few steps to tell."
                             : !grows          ? "Memory does not grow from step to step."
                             : growing.empty() ? "What grows was allocated while stacks were not taken."
                                               : "Nothing matches the search.");
    for (MemoryOwner& owner : growing)
        owner.bytes = std::llround(owner.share * growth->bytesPerStep);
    fillTable(*m_growth, run, std::move(growing));

    const std::shared_ptr<const Flame>& flame = m_shown->flame;
    const auto color = [flame](std::uint32_t node) {
        for (std::size_t i = 0; flame->nodes[node].depth == 1 && i < memoryCategoryCount; ++i) {
            if (const auto category = static_cast<MemoryCategory>(i);
                flame->itemOf(node).label == categoryName(category))
                return memoryColor(category);
        }
        return flameColor(flame->itemOf(node));
    };
    const auto toolTip = [run, flame](std::uint32_t node) {
        return plainToolTip((flameFigures(*flame, node) + '\n' + flameParticulars(*run, *flame, node)).trimmed(),
                            toQt(flame->itemOf(node).label));
    };
    m_flame->setFlame(flame,
                      {color, toolTip, [flame](std::uint32_t node) { return bytesText(flame->nodes[node].totalNs); }});
    m_flame->setHighlight(m_search->text().isEmpty() ? std::vector<bool>()
                                                     : searchFlame(*flame, m_search->text().toStdString()).items);
}

} // namespace wg::ui
