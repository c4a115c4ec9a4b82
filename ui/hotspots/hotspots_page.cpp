#include "ui/hotspots/hotspots_page.h"

#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/analysis/hotspots/stall_reasons.h"
#include "ui/hotspots/code_panel.h"
#include "ui/hotspots/count_tables.h"
#include "ui/hotspots/stall_chart.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/segmented_control.h"
#include "ui/kit/widgets/table_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QShortcut>
#include <QSplitter>
#include <QStackedLayout>
#include <QTimer>
#include <QToolButton>

namespace wg::ui {
namespace {

using Step = Document::Step;

/// How many of the slowest functions are disassembled before they are asked for.
constexpr std::size_t readAheadCount = 24;

/// A listing that takes longer than this does not leave the last one on show.
constexpr int patienceMs = 150;

std::vector<const HotFunction*> firstFunctions(const Hotspots& hotspots, std::size_t most = SIZE_MAX)
{
    std::vector<const HotFunction*> functions;
    for (std::size_t i = 0; i < std::min(hotspots.functions.size(), most); ++i)
        functions.push_back(&hotspots.functions[i]);
    return functions;
}

bool isSelected(const HotFunction& function, const Selection& selection)
{
    const std::vector<KernelId>& kernels = function.profile.kernels;
    return selection.function.valid() ? function.profile.function == selection.function
                                      : std::ranges::find(kernels, selection.kernel) != kernels.end();
}

/// The listing of a long function with the SASS of only the chosen place, or else of the hottest. Null for any other.
ListingPtr firstListing(const Run& run, const HotFunction& function, std::optional<std::uint32_t> pcOffset,
                        CodeLibrary& library)
{
    const std::vector<PcProfile>& pcs = function.profile.pcs;
    const auto hottest = std::ranges::max_element(pcs, {}, [](const PcProfile& pc) {
        return std::pair(pc.stalls.samples, ~pc.pcOffset); // The first of equals, as the panel chooses.
    });
    FunctionCodePtr code = library.firstPart({cubinImage(run, function.names), run[function.names.symbol]},
                                             pcOffset.value_or(pcs.empty() ? 0 : hottest->pcOffset));
    return code ? makeListing(run, function, std::move(code)) : nullptr;
}

} // namespace

HotspotsPage::HotspotsPage(Document& document)
    : Page(document), m_hotspotsJob(document), m_placesJob(document), m_listingJob(document), m_readAheadJob(document),
      m_notes(new Banner), m_rankingCard(new Card("Slowest", Card::Padding::Flush)), m_stallCard(new Card("Stalls")),
      m_search(makeSearchField("Find")),
      m_sides(new SegmentedControl({{"Caused", sideMeaning(Side::Caused)}, {"Waits", sideMeaning(Side::Waits)}},
                                   [this](int index) { setSide(index == 0 ? Side::Caused : Side::Waits); })),
      m_stack(new QStackedLayout),
      m_tables{new TableView("hot-kernels", functionColumns()), new TableView("hot-lines", lineColumns()),
               new TableView("hot-instructions", instructionColumns())},
      m_chart(new StallChart), m_counts(new CountTables), m_functionNotes(new Banner),
      m_isolate(makeLinkButton("Run isolated")), m_panel(new CodePanel)
{
    scrollWhenShort();
    QLabel* explanation = makeParagraph({}, Tone::Muted);
    QSplitter* cards = makeSplitter(Qt::Horizontal, "hotspots-top");
    cards->addWidget(makeRankingCard());
    cards->addWidget(makeStallCard(explanation));
    cards->setSizes({1330, 670});
    cards->setMinimumHeight(156);
    // Under both cards: in the stall card it would take the room of most of the bars.
    auto* help = new QHBoxLayout;
    help->setContentsMargins(spacing::large, 0, 0, 0);
    help->addWidget(explanation, 1);
    help->addWidget(m_isolate);
    auto* top = new QWidget;
    auto* column = new QVBoxLayout(top);
    column->setContentsMargins({});
    column->setSpacing(spacing::small);
    column->addWidget(cards, 1);
    column->addLayout(help);
    QSplitter* halves = makeSplitter(Qt::Vertical, "hotspots");
    halves->addWidget(top);
    halves->addWidget(m_panel);
    halves->setSizes({650, 1350});
    auto* layout = new QVBoxLayout(content());
    layout->setContentsMargins({});
    layout->setSpacing(spacing::small + 2);
    layout->addWidget(m_notes);
    layout->addWidget(halves, 1);

    m_panel->sideChosen = [this](Side side) { setSide(side); };
    m_panel->moved = [this](const CodeFocus& focus, Step step) {
        const ListingPtr listing = m_panel->listing();
        choose(listing->function, listing->instructions[focus.instruction].offset, focus.line, step);
    };
    new QShortcut(QKeySequence(Qt::Key_F8), this, [this] { m_panel->stepHottest(1); });
    new QShortcut(QKeySequence(Qt::SHIFT | Qt::Key_F8), this, [this] { m_panel->stepHottest(-1); });
}

QWidget* HotspotsPage::makeRankingCard()
{
    m_rankingCard->addTool(
        new SegmentedControl({{"Kernels", "Each kernel's time and stalls"},
                              {"Lines", "The source lines of all kernels, by estimated time"},
                              {"Instructions", "The instructions of all kernels, by estimated time"}},
                             [this](int index) { showRanking(index); }));
    m_rankingCard->addTool(m_sides);
    m_rankingCard->addTool(m_search);
    m_search->setMinimumWidth(96);
    m_search->setMaximumWidth(150);
    m_rankingCard->body().addLayout(m_stack);
    for (TableView* table : m_tables)
        m_stack->addWidget(table);
    connect(m_search, &QLineEdit::textChanged, this,
            [this](const QString& text) { m_tables[m_ranking]->setFilter(text); });

    connect(m_tables[Kernels], &TableView::rowChosen, this,
            [this](int row) { choose(m_hotspots->functions[row], std::nullopt, LineId(), Step::New); });
    connect(m_tables[Lines], &TableView::rowChosen, this, [this](int row) {
        const HotPlace place = (*m_places)[row];
        const CodeFocus focus = focusOnLine(*place.listing, LineId(place.index), m_side);
        choose(place.listing->function, place.listing->instructions[focus.instruction].offset, focus.line, Step::New);
    });
    connect(m_tables[Instructions], &TableView::rowChosen, this, [this](int row) {
        const HotPlace place = (*m_places)[row];
        choose(place.listing->function, place.listing->instructions[place.index].offset, LineId(), Step::New);
    });
    return m_rankingCard;
}

QWidget* HotspotsPage::makeStallCard(QLabel* explanation)
{
    explanation->setObjectName("stall-explanation");
    explanation->setFont(ui::font(Font::Small));
    m_functionNotes->setFont(ui::font(Font::Small));
    m_isolate->hide();
    connect(m_isolate, &QToolButton::clicked, this, [this] { document().requestRunAgain("isolated"); });
    m_stallCard->body().setSpacing(spacing::small);
    m_stallCard->body().addWidget(m_functionNotes);
    m_stallCard->body().addWidget(m_chart, 1);
    m_stallCard->body().addWidget(m_counts, 1);
    m_counts->hide();
    m_counts->chosen = [this](std::uint32_t instruction) {
        if (const ListingPtr listing = m_panel->listing())
            choose(listing->function, listing->instructions.at(instruction).offset, LineId(), Step::New);
    };
    const auto showView = [this](int index) {
        m_chart->setVisible(index == 0);
        m_counts->setVisible(index > 0);
        m_counts->setCurrentIndex(std::max(index - 1, 0));
    };
    m_views = new SegmentedControl({{"Stalls", "Why its warps waited"},
                                    {"Accesses", "Its uncoalesced accesses and bank conflicts"},
                                    {"Loops", "Its loops, by the instructions that they executed"},
                                    {"Opcodes", "Its instructions, by how often each kind was executed"}},
                                   showView);
    m_views->hide();
    m_stallCard->addTool(m_views);
    m_chart->chosen = [explanation](const std::string& name) {
        const StallReason reason = stallReason(name);
        QString title = toQt(reason.title).left(60);
        if (title.compare(toQt(name).left(60), Qt::CaseInsensitive) != 0)
            title += " (" + toQt(name).left(60) + ')';
        explanation->setText(name.empty() ? "No samples, so no stall reasons."
                                          : title + ": " + toQt(reason.meaning) + ' ' + toQt(reason.cure));
    };
    return m_stallCard;
}

void HotspotsPage::find()
{
    if (m_panel->find())
        return;
    m_search->setFocus();
    m_search->selectAll();
}

void HotspotsPage::clear()
{
    m_library.reset();
    m_shownRun.reset();
    m_hotspots.reset();
    m_places.reset();
    m_shownFunction.reset();
    m_hasReadAhead = false;
    m_selectedLine = {};
    for (TableView* table : m_tables)
        table->clear();
    m_chart->clear();
    m_counts->setListing(nullptr, nullptr);
    m_panel->clear();
    m_stallCard->setNote({});
    m_isolate->hide();
    showNotices(*m_notes, {});
    showNotices(*m_functionNotes, {});
}

void HotspotsPage::refresh(Changes changes)
{
    if (!m_library)
        m_library = std::make_shared<CodeLibrary>();
    if (changes.data()) {
        m_hotspotsJob.start(
            changes, [range = selection().rangeOrAll()](const Run& run) { return hotspots(run, range); },
            [this, changes](const RunPtr& run, Hotspots result) { fill(run, std::move(result), changes); });
    }
    if (m_hotspots && (changes.kernel || changes.code)) {
        if (const HotFunction* function = chosenFunction(); function && !function->isSameCode(*m_shownFunction))
            showFunction({});
        showSelectedPlace();
        markRows(true);
    }
}

void HotspotsPage::fill(const RunPtr& run, Hotspots hotspots, Changes changes)
{
    m_shownRun = run;
    m_hotspots = std::make_shared<const Hotspots>(std::move(hotspots));
    const bool hasViews = !run->countedFunctions.empty() || !m_counts->isHidden();
    m_views->setVisible(hasViews);
    m_stallCard->setTitle(hasViews ? "" : "Stalls");
    m_tables[Kernels]->setRows(m_hotspots->functions.size(), functionCells(run, m_hotspots));
    const QString collector = run->asked("hotspots") || run->start.command.empty() ? "" : "hotspots";
    if (m_hotspots->functions.empty()) {
        m_listingJob.cancel();
        if (selection().range && !run->kernels.empty())
            showEmpty("No kernels in the selected time", "Select a wider range, or clear the selection.");
        else if (run->state == RunState::Growing)
            showEmpty("Waiting for kernels", "Hotspots appear while the program runs.");
        else
            showEmpty("No kernels ran", "Hotspots are the lines and instructions at which kernels spend their time.");
        return;
    }
    if (m_hotspots->samples == 0 && run->cubins.empty() && !run->asked("hotspots") && run->functions.empty()) {
        showEmpty(
            "This run has no PC samples",
            "With hotspots on, the same run also shows the lines and instructions at which each kernel waits, and "
            "why.",
            collector);
        return;
    }
    showContent();
    showNotices(*m_notes, sampleNotes(*run, *m_hotspots));
    showFunction(changes);
    rankPlaces(changes);
    markRows(changes.newRun);
}

const HotFunction* HotspotsPage::chosenFunction() const
{
    const std::vector<HotFunction>& functions = m_hotspots->functions;
    if (functions.empty() || !emptyTitle().isEmpty())
        return nullptr;
    const auto found =
        std::ranges::find_if(functions, [&](const HotFunction& f) { return isSelected(f, selection()); });
    return found == functions.end() ? functions.data() : &*found;
}

void HotspotsPage::showFunction(Changes changes)
{
    const HotFunction* function = chosenFunction();
    const bool same = m_shownFunction && function->isSameCode(*m_shownFunction);
    m_shownFunction = function->names;
    m_chart->setFunction(*m_shownRun, *function, same);
    // The card is small, so only a warning gets a banner. The rest follows the name, and is whole on hover.
    std::vector<NoticeRecord> notes = functionNotes(*m_shownRun, *m_hotspots, *function);
    const auto coarse = std::ranges::find(notes, "coarse-period", &NoticeRecord::code);
    m_isolate->setVisible(coarse != notes.end() && !m_shownRun->start.command.empty() &&
                          m_shownRun->state != RunState::Growing);
    if (!m_isolate->isHidden()) {
        m_isolate->setToolTip(plainToolTip(toQt(coarse->message), "Run again with each kernel isolated"));
        coarse->message = "rough";
        std::rotate(notes.begin(), coarse, coarse + 1);
    }
    std::string caption; // The name comes last, so that it is what gets cut.
    for (const NoticeRecord& note : notes)
        caption += note.severity == Severity::Info ? note.message + " · " : "";
    caption += (*m_shownRun)[function->names.shortName];
    std::erase_if(notes, [](const NoticeRecord& note) { return note.severity == Severity::Info; });
    m_stallCard->setNote(toQt(caption));
    showNotices(*m_functionNotes, notes);

    m_listingJob.start(
        same ? changes : Changes(),
        [hotspots = m_hotspots, function, library = m_library, same,
         pcOffset = isSelected(*function, selection()) ? selection().pcOffset
                                                       : std::nullopt](const Run& run, const Cancelled& cancelled) {
            if (const ListingPtr first = same ? nullptr : firstListing(run, *function, pcOffset, *library))
                return std::vector<ListingPtr>{first, nullptr};
            std::vector<ListingPtr> listings = listingsOf(run, {&function, 1}, *library, cancelled);
            if (!listings.empty())
                listings.push_back(ptxListing(run, *listings[0], *library));
            return listings;
        },
        [this](const RunPtr& run, const std::vector<ListingPtr>& listings) {
            const ListingPtr before = m_panel->listing();
            m_panel->setListing(run, listings.at(0), listings.at(1));
            m_counts->setListing(run, listings.at(0));
            if (!before || !before->function.isSameCode(listings[0]->function.names) ||
                before->code->lack != listings[0]->code->lack)
                showSelectedPlace();
            markRows(false);
            if (listings[0]->code->lack != FunctionCode::Lack::Rest)
                readAhead();
            else if (chosenFunction() != nullptr)
                showFunction({});
        });
    QTimer::singleShot(patienceMs, this, [this] {
        const ListingPtr& shown = m_panel->listing();
        if (!m_listingJob.isBusy() || (shown && shown->function.isSameCode(*m_shownFunction)))
            return;
        m_panel->clear("Disassembling…");
        m_counts->setListing(nullptr, nullptr);
    });
}

void HotspotsPage::showSelectedPlace()
{
    const ListingPtr listing = m_panel->listing();
    if (!listing || !selection().pcOffset || !isSelected(listing->function, selection()))
        return;
    const bool wholeLine =
        m_selectedLine.index() < listing->lines.size() && selection().kernel == m_lineSelection.kernel &&
        selection().function == m_lineSelection.function && selection().pcOffset == m_lineSelection.pcOffset;
    if (const auto instruction = listing->instructionAt(*selection().pcOffset))
        m_panel->setFocusPlace({*instruction, wholeLine ? m_selectedLine : LineId()});
}

void HotspotsPage::choose(const HotFunction& function, std::optional<std::uint32_t> pcOffset, LineId line, Step step)
{
    const std::vector<KernelId>& kernels = function.profile.kernels;
    Selection next{selection().kernel, selection().range, function.profile.function, pcOffset};
    if (std::ranges::find(kernels, next.kernel) == kernels.end())
        next.kernel = kernels.empty() ? KernelId() : kernels.front();
    m_lineSelection = next;
    m_selectedLine = line;
    document().select(next, step);
    showSelectedPlace();
    markRows(true);
}

void HotspotsPage::markRows(bool scroll)
{
    if (!m_hotspots)
        return;
    const HotFunction* function = chosenFunction();
    m_tables[Kernels]->setCurrentRow(function ? static_cast<int>(function - m_hotspots->functions.data()) : -1, scroll);
    const ListingPtr& listing = m_panel->listing();
    if (!m_places || !listing || !function || !listing->function.isSameCode(function->names))
        return;
    int row = -1;
    if (const std::optional<CodeFocus> focus = m_panel->focusPlace()) {
        const LineId line = focus->line.valid() ? focus->line : listing->instructions[focus->instruction].line;
        const auto found = std::ranges::find_if(*m_places, [&](const HotPlace& place) {
            return place.index == (m_ranking == Lines ? line.index() : focus->instruction) &&
                   place.listing->function.isSameCode(function->names);
        });
        row = found == m_places->end() ? -1 : static_cast<int>(found - m_places->begin());
    }
    m_tables[m_ranking]->setCurrentRow(row, scroll);
}

void HotspotsPage::showRanking(int ranking)
{
    if (m_ranking != Kernels)
        m_tables[m_ranking]->clear();
    m_places.reset();
    m_ranking = static_cast<Ranking>(ranking);
    m_stack->setCurrentIndex(ranking);
    m_tables[m_ranking]->setFilter(m_search->text());
    rankPlaces({});
}

void HotspotsPage::setSide(Side side)
{
    m_side = side;
    m_sides->setCurrent(side == Side::Caused ? 0 : 1);
    m_panel->setSide(side);
    rankPlaces({});
}

void HotspotsPage::rankPlaces(Changes changes)
{
    if (m_ranking == Kernels || !m_hotspots) {
        m_placesJob.cancel();
        return;
    }
    const bool byLine = m_ranking == Lines;
    if (!m_places)
        m_tables[m_ranking]->setPlaceholder("Disassembling…");
    m_placesJob.start(
        changes,
        [hotspots = m_hotspots, library = m_library, byLine, side = m_side](const Run& run,
                                                                            const Cancelled& cancelled) {
            return (byLine ? hotLines : hotInstructions)(run, firstFunctions(*hotspots), side, *library, cancelled);
        },
        [this, byLine, side = m_side](const RunPtr& run, std::vector<HotPlace> places) {
            m_places = std::make_shared<const std::vector<HotPlace>>(std::move(places));
            TableView& table = *m_tables[m_ranking];
            table.setPlaceholder(!m_places->empty() ? "Nothing matches"
                                 : m_hotspots->samples == 0
                                     ? "No samples"
                                     : "No sampled kernel has line info: compile with -lineinfo");
            table.setRows(m_places->size(), (byLine ? lineCells : instructionCells)(run, m_places, side));
            markRows(false);
        });
}

/// nvdisasm takes longer to start than to read a dozen kernels. While the program runs, the processor is left to it.
void HotspotsPage::readAhead()
{
    if (m_shownRun->state == RunState::Growing || std::exchange(m_hasReadAhead, true))
        return;
    m_readAheadJob.start(
        [hotspots = m_hotspots, library = m_library](const Run& run, const Cancelled& cancelled) {
            return listingsOf(run, firstFunctions(*hotspots, readAheadCount), *library, cancelled).size();
        },
        [](const RunPtr&, std::size_t) {});
}

} // namespace wg::ui
