#include "ui/compare/compare_page.h"

#include "ui/compare/findings_panel.h"
#include "ui/compare/flame_panel.h"
#include "ui/compare/kernel_panels.h"
#include "ui/compare/lines_panel.h"
#include "ui/compare/memory_panel.h"
#include "ui/compare/operators_panel.h"
#include "ui/compare/ranking_card.h"
#include "ui/compare/roofline_panel.h"
#include "ui/compare/timelines_panel.h"
#include "ui/compare/verdict_card.h"
#include "ui/document/baseline.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/empty_state.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QStackedLayout>

namespace wg::ui {
namespace {

/// A pair that the user made for an earlier run may name a kernel that is gone.
std::shared_ptr<const Compared> compareWithUsablePairs(const BothSides<Recordings>& runs, CompareOptions options)
{
    for (const NamePair& pair : std::exchange(options.pairs, {})) {
        options.pairs.push_back(pair);
        if (!matchKernels(runs, options.pairs))
            options.pairs.pop_back();
    }
    return std::make_shared<const Compared>(*compareRuns(runs, options));
}

QString warningsOf(const Comparison& comparison)
{
    QStringList warnings;
    for (const NoticeRecord& notice : comparison.notices) {
        if (notice.severity != Severity::Info)
            warnings << toQt(notice.message);
    }
    return warnings.join(' ');
}

} // namespace

ComparePage::ComparePage(Document& document)
    : Page(document), m_baseline(Baseline::of(document)), m_job(document), m_stack(new QStackedLayout(content())),
      m_waiting(new EmptyState), m_offers(new QWidget), m_verdict(new VerdictCard(m_baseline)), m_warnings(new Banner),
      m_ranking(new RankingCard([this](std::vector<NamePair> pairs) {
          m_options.pairs = std::move(pairs);
          compare();
      }))
{
    scrollWhenShort();
    m_stack->addWidget(makeWaiting());
    m_stack->addWidget(makeResults());
    connect(&m_baseline, &Baseline::changed, this, [this] {
        clear();
        m_stale = true;
        if (isVisible())
            compare();
    });
    connect(&m_ranking->table(), &TableView::rowChosen, this,
            [this](int row) { choose(m_subject.compared->comparison.kernels.at(static_cast<std::size_t>(row))); });
    connect(&m_ranking->table(), &TableView::rowActivated, this, [this] {
        if (selection().kernel.valid())
            this->document().showPage("kernels");
    });
}

QWidget* ComparePage::makeWaiting()
{
    QPushButton* mark = makePrimaryButton("Mark this run as the baseline");
    auto* open = new QPushButton("Open a baseline…");
    connect(mark, &QPushButton::clicked, &m_baseline, &Baseline::mark);
    connect(open, &QPushButton::clicked, this, [this] { m_baseline.choose(this); });
    auto* offers = new QHBoxLayout(m_offers);
    offers->addStretch();
    offers->addWidget(mark);
    offers->addWidget(open);
    offers->addStretch();
    auto* waiting = new QWidget;
    auto* layout = new QVBoxLayout(waiting);
    layout->addStretch(2);
    layout->addWidget(m_waiting);
    layout->addWidget(m_offers);
    layout->addStretch(3);
    return waiting;
}

QWidget* ComparePage::makeResults()
{
    const auto chooseKernel = [this](const ComparedKernel& kernel) { choose(kernel); };
    using Part = PairedPanel::Part;
    m_panelCards = {
        new PanelCard({{"Durations", "The kernel's launches in both runs", new DurationsPanel(document())},
                       {"Launch", "Its shape, registers and occupancy", new PairedPanel(Part::Launch)},
                       {"Stalls", "What its warps wait for", new PairedPanel(Part::Stalls)},
                       {"Metrics", "Its counters; those that moved come first", new PairedPanel(Part::Metrics)}}),
        new PanelCard(
            {{"Timelines", "Both runs, with linked zoom", new TimelinesPanel(chooseKernel)},
             {"Operators", "Operators and modules that got faster or slower", new OperatorsPanel(document())},
             {"Memory", "The peaks of memory, and their owners", new MemoryPanel(document())},
             {"Lines", "The chosen kernel's hotspots by source line", new LinesPanel(document())},
             {"Roofline", "An arrow from each kernel's old place to its new", new RooflinePanel(chooseKernel)},
             {"Flame graph", "Which callers got faster or slower", new FlamePanel(document())},
             {"Findings", "Advice that is resolved or new", new FindingsPanel(document())}})};
    QSplitter* kernels = makeSplitter(Qt::Horizontal, "compare-kernels");
    kernels->addWidget(m_ranking);
    kernels->addWidget(m_panelCards[0]);
    kernels->setSizes({6000, 4000});
    QSplitter* all = makeSplitter(Qt::Vertical, "compare");
    all->addWidget(kernels);
    all->addWidget(m_panelCards[1]);
    all->setSizes({4200, 5800});
    m_warnings->setClosable(true);

    auto* results = new QWidget;
    auto* layout = new QVBoxLayout(results);
    layout->setContentsMargins({});
    layout->setSpacing(spacing::medium);
    layout->addWidget(m_warnings);
    layout->addWidget(m_verdict);
    layout->addWidget(all, 1);
    return results;
}

void ComparePage::find()
{
    m_ranking->search().setFocus();
    m_ranking->search().selectAll();
}

bool ComparePage::isFilled() const
{
    return Page::isFilled() && !m_stale && !m_baseline.isOpening();
}

void ComparePage::refresh(Changes changes)
{
    if (changes.newRun || changes.grew)
        return compare();
    if (!m_subject.compared)
        return;
    const ComparedKernel* selected = m_subject.compared->comparison.find(1, selection().kernel);
    if (changes.theme)
        m_verdict->present(m_subject.compared->comparison);
    if (changes.theme || (changes.kernel && selected != nullptr && selected != m_subject.kernel))
        present({m_subject.compared, selected != nullptr ? selected : m_subject.kernel});
}

void ComparePage::clear()
{
    m_job.cancel();
    present({});
}

void ComparePage::showEvent(QShowEvent* event)
{
    Page::showEvent(event);
    if (m_stale)
        compare();
}

void ComparePage::compare()
{
    m_stale = false;
    if (!run())
        return;
    const BothSides<Recordings> runs = m_baseline.runs();
    if (document().state() == Document::State::Live)
        return wait("The program is running", "It can be compared once it has ended.");
    if (document().state() != Document::State::Ready || m_baseline.isOpening())
        return wait("Opening…", {});
    if (!m_baseline.isSet()) {
        wait("There is no baseline yet",
             "Mark this run as the baseline (Ctrl+D), edit and rebuild your program, and press Run again (Ctrl+R).");
        return m_offers->show();
    }
    if (runs.base.front() == run() && runs.next.size() == 1) {
        wait(runs.base.size() == 1 ? "This run is the baseline"
                                   : QString("These %1 runs are the baseline").arg(runs.base.size()),
             "Edit and rebuild your program, then press Run again (Ctrl+R), or open another recording. The comparison "
             "appears here.");
        return m_waiting->setAction("Run again", [this] { document().requestRunAgain({}); });
    }
    if (!m_subject.compared)
        wait("Comparing…", {});
    m_job.start(
        [runs, options = m_options](const Run&) { return compareWithUsablePairs(runs, options); },
        [this](const RunPtr&, std::shared_ptr<const Compared> compared) { showComparison(std::move(compared)); });
}

void ComparePage::wait(const QString& title, const QString& explanation)
{
    m_waiting->setText(title, explanation);
    m_waiting->setAction({}, {});
    m_offers->hide();
    m_stack->setCurrentIndex(0);
}

void ComparePage::showComparison(std::shared_ptr<const Compared> compared)
{
    const Comparison& comparison = compared->comparison;
    // After a pairing, the row that holds the same kernel.
    const ComparedKernel* before = m_subject.kernel;
    const ComparedKernel* chosen = before != nullptr && !before->has(1) ? comparison.find(0, before->kernel().kernel)
                                                                        : comparison.find(1, selection().kernel);
    if (chosen == nullptr && !comparison.kernels.empty())
        chosen = comparison.kernels.data();
    m_verdict->present(comparison);
    m_warnings->setMessage(Severity::Warning, warningsOf(comparison));
    m_stack->setCurrentIndex(1);
    present({std::move(compared), chosen});
}

void ComparePage::present(CompareSubject subject)
{
    m_subject = std::move(subject);
    m_ranking->setSubject(m_subject);
    for (PanelCard* card : m_panelCards)
        card->setSubject(m_subject);
}

void ComparePage::choose(const ComparedKernel& kernel)
{
    present({m_subject.compared, &kernel});
    document().selectKernel(kernel.match.kernels.next.kernel, Document::Step::Amend);
}

} // namespace wg::ui
