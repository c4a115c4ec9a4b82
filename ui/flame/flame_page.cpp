#include "ui/flame/flame_page.h"

#include "core/analysis/stacks/host_time.h"
#include "core/analysis/time/notices.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/export/folded.h"
#include "ui/flame/flame_look.h"
#include "ui/flame/flame_view.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/saving.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QSplitter>

namespace wg::ui {
namespace {

/// Whether running it again with stacks is possible, and would be any different.
bool couldHaveStacks(const Run& run)
{
    return !run.asked("stacks") && !run.wasImported();
}

QComboBox* makeChoice(const QString& name, const QStringList& choices, const QString& explanation)
{
    auto* box = new QComboBox;
    box->addItems(choices);
    box->setObjectName(name);
    box->setAccessibleName(name);
    box->setToolTip(plainToolTip(explanation, name));
    return box;
}

QPushButton* makeButtonFor(QAction* action, const QString& caption)
{
    auto* button = new QPushButton(caption);
    button->setToolTip(plainToolTip(action->toolTip()));
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    QObject::connect(action, &QAction::enabledChanged, button, &QPushButton::setEnabled);
    return button;
}

} // namespace

FlamePage::FlamePage(Document& document)
    : Page(document), m_job(document), m_banner(new Banner), m_graphCard(new Card("GPU time")),
      m_nodeCard(new Card("Total")), m_time(makeChoice("Time", {"GPU time", "Host time", "Host, GPU idle"},
                                                       "The GPU's time by what launched it, the host's sampled time, "
                                                       "or the part of that in which the GPU had no work.")),
      m_grouping(makeChoice("Group by", {"Call stacks", "NVTX ranges"},
                            "The host call stack of each launch, or the ranges that were open at it.")),
      m_direction(makeChoice("Direction", {"Top-down", "Bottom-up"},
                             "From the program's start down to its kernels, or from each kernel to its callers.")),
      m_detail(makeChoice("Frames", {"Your code", "With libraries", "Every frame"},
                          "Only your code and autograd nodes; libraries too; or also dispatchers, wrappers and "
                          "launch stubs.")),
      m_search(makeSearchField("Find a name")), m_view(new FlameView), m_name(makeElidedLabel({}, Font::Strong)),
      m_figures(makeElidedLabel({})), m_particulars(makeParagraph({}, Tone::Muted)),
      m_totals(new TableView("callers", {{.title = "Name"},
                                         {.title = "Kind", .width = 120},
                                         {.title = "Share",
                                          .toolTip = "Of all the time, wherever in the graph it appears",
                                          .numeric = true,
                                          .width = 130},
                                         {.title = "Time", .numeric = true, .width = 90, .unit = "ns"},
                                         {.title = "Launches", .numeric = true, .width = 90}}))
{
    scrollWhenShort();
    makeActions();
    QSplitter* below = makeSplitter(Qt::Horizontal, "flame-details");
    below->addWidget(makeNodeCard());
    below->addWidget(makeTotalsCard());
    below->setSizes({3500, 6500});
    QSplitter* all = makeSplitter(Qt::Vertical, "flame");
    all->addWidget(makeGraphCard());
    all->addWidget(below);
    all->setSizes({6800, 3200});

    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_banner);
    layout->addWidget(all, 1);
}

void FlamePage::makeActions()
{
    const auto add = [this](const QString& title, const QString& explanation, auto act) {
        auto* action = new QAction(title, this);
        action->setToolTip(explanation);
        connect(action, &QAction::triggered, this, [this, act] {
            if (m_shown)
                act();
        });
        return action;
    };
    m_zoomIn = add("Zoom In", "Stretch this to the full width (Enter, or a double click)",
                   [this] { m_view->zoomTo(m_view->current()); });
    m_zoomOut = add("Show All", "Undo the zoom (Escape)", [this] { m_view->zoomTo(0); });
    m_toTimeline = add("Show in Timeline", "Go to one of these launches (T)", [this] { showInTimeline(); });
    m_toKernel = add("Show Kernel", "Go to the kernel that takes the most of this time (K)", [this] {
        m_followedKernel = kernelOf(m_view->current());
        document().goTo("kernels", {.kernel = m_followedKernel, .range = selection().range});
    });
    for (const auto& [action, key] : {std::pair{m_toTimeline, Qt::Key_T}, {m_toKernel, Qt::Key_K}}) {
        action->setShortcut(key);
        action->setShortcutContext(Qt::WidgetShortcut);
        m_view->addAction(action);
    }
}

QWidget* FlamePage::makeGraphCard()
{
    m_detail->setCurrentIndex(static_cast<int>(FlameOptions().detail));
    for (QComboBox* choice : {m_time, m_grouping, m_direction, m_detail}) {
        m_graphCard->addTool(choice);
        connect(choice, &QComboBox::currentIndexChanged, this, [this] { compute({}); });
    }
    m_graphCard->addTool(m_search);
    m_graphCard->body().addWidget(m_view);

    connect(m_search, &QLineEdit::textChanged, this, &FlamePage::search);
    connect(m_search, &QLineEdit::returnPressed, this,
            [this] { goToMatch(QGuiApplication::keyboardModifiers().testFlag(Qt::ShiftModifier) ? -1 : 1); });
    connect(m_view, &FlameView::placeChanged, this, &FlamePage::describeCurrent);
    connect(m_view, &FlameView::nodeChosen, this, &FlamePage::selectKernelOf);
    connect(m_view, &FlameView::menuOpening, this, [this](QMenu* menu) {
        menu->addActions({m_zoomIn, m_zoomOut, m_toTimeline, m_toKernel});
        menu->addAction("Save as Folded Stacks…", this, [this, shown = m_shown] {
            saveBytes(this, "flame.folded", QByteArray::fromStdString(foldedText(shown->flame)));
        });
    });
    return m_graphCard;
}

QWidget* FlamePage::makeNodeCard()
{
    m_particulars->setAlignment(Qt::AlignTop);
    m_particulars->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(makeButtonFor(m_toTimeline, "Timeline"));
    buttons->addWidget(makeButtonFor(m_toKernel, "Kernel"));
    buttons->addStretch();
    buttons->addWidget(makeButtonFor(m_zoomIn, "Zoom in"));
    buttons->addWidget(makeButtonFor(m_zoomOut, "Show all"));

    QVBoxLayout& body = m_nodeCard->body();
    body.setSpacing(spacing::small);
    body.addWidget(m_name);
    body.addWidget(m_figures);
    body.addWidget(m_particulars, 1);
    body.addLayout(buttons);
    return m_nodeCard;
}

QWidget* FlamePage::makeTotalsCard()
{
    auto* card = new Card({}, Card::Padding::Flush);
    card->body().addWidget(m_totals);
    m_totals->setPlaceholder("Nothing matches");
    const auto nodeOf = [this](int row) { return m_shown->totals.at(static_cast<std::size_t>(row)).largestNode; };
    connect(m_totals, &TableView::rowChosen, this, [this, nodeOf](int row) {
        m_view->setCurrent(nodeOf(row));
        selectKernelOf(nodeOf(row));
    });
    connect(m_totals, &TableView::rowActivated, this, [this, nodeOf](int row) { m_view->zoomTo(nodeOf(row)); });
    return card;
}

void FlamePage::find()
{
    m_search->setFocus();
    m_search->selectAll();
}

void FlamePage::refresh(Changes changes)
{
    if (changes.data())
        compute(changes);
    else if (changes.kernel)
        followKernel();
    if (changes.theme && m_shown)
        fillTotals();
}

void FlamePage::clear()
{
    m_view->clear();
    m_totals->clear();
    m_shown.reset();
    m_followedKernel = {};
    const QSignalBlocker quiet(m_grouping);
    m_grouping->setCurrentIndex(0);
}

void FlamePage::compute(Changes changes)
{
    // While there is only one way to group, the box shows that way and not a choice of the user's.
    const FlameOptions wanted{.range = selection().rangeOrAll(),
                              .grouping =
                                  static_cast<FlameGrouping>(m_grouping->isEnabled() ? m_grouping->currentIndex() : 0),
                              .detail = static_cast<FlameDetail>(m_detail->currentIndex()),
                              .bottomUp = m_direction->currentIndex() == 1,
                              .time = static_cast<FlameTime>(m_time->currentIndex())};
    m_job.start(
        changes,
        [wanted](const Run& run) {
            Shown shown{.options = wanted,
                        .hasStacks = hasLaunchStacks(run),
                        .hasRanges = hasRanges(run),
                        .hasHostSamples = hasHostSamples(run)};
            shown.options.time = shown.hasHostSamples ? wanted.time : FlameTime::Gpu;
            if (shown.options.time != FlameTime::Gpu)
                shown.options.grouping = FlameGrouping::Stacks;
            else if (!shown.hasStacks)
                shown.options.grouping = FlameGrouping::Ranges;
            if (shown.hasStacks || shown.hasRanges)
                shown.flame = flameOf(run, shown.options);
            shown.totals = flameTotals(shown.flame);
            return shown;
        },
        [this](const RunPtr& run, Shown shown) {
            shown.run = run;
            fill(std::make_shared<const Shown>(std::move(shown)));
        });
}

bool FlamePage::explainIfEmpty()
{
    const Run& run = *m_shown->run;
    if (m_shown->flame.root().count > 0 || m_shown->flame.isOfHost) // The choice of time must stay within reach.
        return false;
    if (!m_shown->hasStacks && !m_shown->hasRanges && couldHaveStacks(run))
        showEmpty("No call stacks in this run",
                  "The flame graph shows which lines of your program launch its GPU time. It needs call stacks, which "
                  "take no change to the program, or NVTX ranges.",
                  "stacks");
    else if (selection().range)
        showEmpty("No GPU work in this range", "No kernel or copy starts in the selected time range.");
    else if (run.state == RunState::Growing)
        showEmpty("Waiting for GPU work", "The graph appears with the first kernel or copy.");
    else
        showEmpty("No GPU work with a caller", "No kernel or copy in this run has a call stack or an NVTX range.");
    return true;
}

void FlamePage::fill(std::shared_ptr<const Shown> shown)
{
    const bool reshaped = m_shown && (m_shown->options.bottomUp != shown->options.bottomUp ||
                                      m_shown->options.time != shown->options.time ||
                                      m_shown->options.grouping != shown->options.grouping);
    if (reshaped) {
        m_view->clear();
        m_followedKernel = {};
    }
    m_shown = std::move(shown);
    if (!explainIfEmpty())
        showContent();

    const QSignalBlocker quiet(m_grouping);
    m_grouping->setCurrentIndex(static_cast<int>(m_shown->options.grouping));
    m_grouping->setEnabled(m_shown->hasStacks && m_shown->hasRanges);
    m_grouping->setVisible(!m_shown->flame.isOfHost);
    m_time->setVisible(m_shown->hasHostSamples);
    m_graphCard->setTitle(m_shown->flame.isOfHost ? "Host time" : "GPU time");
    m_detail->setVisible(m_shown->options.grouping == FlameGrouping::Stacks);
    const bool offer = !m_shown->hasStacks && couldHaveStacks(*m_shown->run);
    m_banner->setMessage(Severity::Info,
                         offer ? "This run has no call stacks, so GPU time is shown by NVTX range." : "");
    m_banner->setAction("Run again with stacks", [this] { document().requestRunAgain("stacks"); });

    fillTotals();
    m_view->setFlame({m_shown, &m_shown->flame},
                     {.color = [shown = m_shown](std::uint32_t node) { return flameColor(shown->flame.itemOf(node)); },
                      .toolTip =
                          [shown = m_shown](std::uint32_t node) {
                              const QString text = flameFigures(shown->flame, node) + '\n' +
                                                   flameParticulars(*shown->run, shown->flame, node);
                              return plainToolTip(text.trimmed(), toQt(shown->flame.itemOf(node).label));
                          }});
    search();
    followKernel();
}

void FlamePage::fillTotals()
{
    m_totals->setRows(m_shown->totals.size(), [shown = m_shown](int row, int column) -> TableCell {
        const FlameTotal& total = shown->totals.at(static_cast<std::size_t>(row));
        const FlameItem& item = shown->flame.items[total.item];
        switch (column) {
        case 0:
            return {.text = toQt(item.label), .swatch = flameColor(item)};
        case 1:
            return {.text = flameKindName(item), .muted = true};
        case 2:
            return shareCell(total.share);
        case 3:
            return durationCell(static_cast<double>(total.totalNs));
        default:
            return shown->flame.isOfHost ? absentCell("Host time has no launches") : countCell(total.count);
        }
    });
}

void FlamePage::describeCurrent()
{
    const Flame& flame = m_shown->flame;
    const std::uint32_t node = m_view->current();
    m_nodeCard->setTitle(flameKindName(flame.itemOf(node)));
    m_name->setText(toQt(printable(flame.itemOf(node).label)));
    m_figures->setText(flameFigures(flame, node));
    m_particulars->setText(node == 0 ? "Click a box to inspect it, and double-click to zoom. The arrow keys move."
                                     : flameParticulars(*m_shown->run, flame, node).left(600));
    m_zoomIn->setEnabled(node != m_view->zoom());
    m_zoomOut->setEnabled(m_view->zoom() != 0);
    m_toKernel->setEnabled(kernelOf(node).valid());

    const auto total = std::ranges::find(m_shown->totals, flame.nodes[node].item, &FlameTotal::item);
    const int row = total == m_shown->totals.end() ? -1 : static_cast<int>(total - m_shown->totals.begin());
    m_totals->setCurrentRow(row, row != m_totals->currentRow());
}

void FlamePage::search()
{
    m_totals->setFilter(m_search->text());
    if (!m_shown)
        return;
    const Flame& flame = m_shown->flame;
    const std::string text = m_search->text().toStdString();
    m_matches = searchFlame(flame, text);
    m_view->setHighlight(text.empty() ? std::vector<bool>() : m_matches.items);

    std::string note = formatPercent(flame.attributedShare()) +
                       (m_shown->options.grouping == FlameGrouping::Stacks ? " has a stack" : " is in a range");
    if (flame.isOfHost && m_shown->run->isPlanned("stacks"))
        note += "; sampled only in the warm-up and the detailed steps";
    if (flame.carriedNs > 0)
        note += "; " + formatPercent(flame.carriedShare()) + " carried over from detailed steps";
    if (!text.empty())
        note = formatCounted(m_matches.nodes.size(), "match", "matches") + ", " + formatPercent(m_matches.share);
    m_graphCard->setNote(toQt(note + (flame.estimated ? "; split estimated from a sample" : "")));
}

void FlamePage::goToMatch(int step)
{
    const std::vector<std::uint32_t>& nodes = m_matches.nodes;
    if (!m_shown || nodes.empty())
        return;
    const auto at = std::ranges::find(nodes, m_view->current());
    const std::ptrdiff_t next =
        at == nodes.end() ? 0 : (at - nodes.begin() + step + std::ssize(nodes)) % std::ssize(nodes);
    m_view->setCurrent(nodes[static_cast<std::size_t>(next)]);
}

KernelId FlamePage::kernelOf(std::uint32_t node) const
{
    const TypeId type = m_shown->flame.nodes[node].example.type;
    return type.valid() ? (*m_shown->run)[type].kernel : KernelId();
}

void FlamePage::selectKernelOf(std::uint32_t node)
{
    if (m_shown->flame.itemOf(node).kind != FlameKind::Kernel)
        return;
    m_followedKernel = kernelOf(node);
    document().selectKernel(m_followedKernel);
}

void FlamePage::followKernel()
{
    const KernelId kernel = selection().kernel;
    if (!m_shown || std::exchange(m_followedKernel, kernel) == kernel || !kernel.valid())
        return;
    const std::string& name = (*run())[(*run())[kernel].shortName];
    for (const FlameTotal& total : m_shown->totals) {
        const FlameItem& item = m_shown->flame.items[total.item];
        if (item.kind == FlameKind::Kernel && item.label == name)
            m_view->setCurrent(total.largestNode);
    }
}

void FlamePage::showInTimeline()
{
    const FlameNode& node = m_shown->flame.nodes[m_view->current()];
    if (const std::optional<Event> launch = exampleOf(*m_shown->run, node, m_shown->options.range))
        document().revealRange(launch->range());
}

} // namespace wg::ui
