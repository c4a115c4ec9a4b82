#include "ui/hotspots/code_panel.h"

#include "core/analysis/hotspots/hot_places.h"
#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/analysis/hotspots/instruction_counts.h"
#include "core/base/system/file.h"
#include "core/base/units.h"
#include "ui/hotspots/sass_view.h"
#include "ui/hotspots/source_view.h"
#include "ui/kit/theme/icons.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/banner.h"
#include "ui/kit/widgets/card.h"
#include "ui/kit/widgets/controls.h"
#include "ui/kit/widgets/editor.h"
#include "ui/kit/widgets/segmented_control.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QShortcut>
#include <QSplitter>
#include <QToolButton>

namespace wg::ui {
namespace {

using Step = Document::Step;

constexpr int toolHeight = 28;

void addInset(Card& card, Banner* banner)
{
    auto* inset = new QVBoxLayout;
    inset->setContentsMargins(spacing::small + 2, 0, spacing::small + 2, 0);
    inset->addWidget(banner);
    card.body().addLayout(inset);
}

QLineEdit* makeCodeSearch(CodeView* view)
{
    QLineEdit* field = makeSearchField("Find");
    field->setObjectName("find-" + view->objectName());
    field->setAccessibleName("Find in the " + view->objectName());
    field->setToolTip("Enter finds the next, and Shift+Enter the previous");
    field->setFixedSize(124, toolHeight);
    const auto find = [field, view](int step) {
        const bool isFound = field->text().isEmpty() || view->findText(field->text(), step);
        field->setStyleSheet(isFound ? QString() : "color: " + theme().error.name());
    };
    QObject::connect(field, &QLineEdit::textChanged, field, [find] { find(0); });
    QObject::connect(field, &QLineEdit::returnPressed, field, [find] { find(1); });
    new QShortcut(QKeySequence("Shift+Return"), field, [find] { find(-1); }, Qt::WidgetShortcut);
    return field;
}

std::vector<NoticeRecord> present(std::initializer_list<std::optional<NoticeRecord>> notes)
{
    std::vector<NoticeRecord> result;
    for (const std::optional<NoticeRecord>& note : notes) {
        if (note)
            result.push_back(*note);
    }
    return result;
}

} // namespace

void showNotices(Banner& banner, const std::vector<NoticeRecord>& notes)
{
    QStringList messages;
    Severity severity = Severity::Info;
    for (const NoticeRecord& note : notes) {
        messages += toQt(note.message);
        severity = std::max(severity, note.severity);
    }
    banner.setMessage(severity, messages.join(' '));
}

CodePanel::CodePanel()
    : m_sourceCard(new Card("Source", Card::Padding::Flush)), m_sassCard(new Card("SASS", Card::Padding::Flush)),
      m_files(new QComboBox), m_sourceNote(new Banner), m_sassNote(new Banner), m_source(new SourceView),
      m_sass(new SassView), m_inspector(new Inspector), m_sourceSearch(makeCodeSearch(m_source)),
      m_sassSearch(makeCodeSearch(m_sass)), m_edit(new QAction(icon("edit"), "Open in Editor", this))
{
    QSplitter* panes = makeSplitter(Qt::Horizontal, "hotspots-code");
    panes->addWidget(makeSourceCard());
    panes->addWidget(makeSassCard());
    panes->setSizes({1080, 920});
    auto* strip = new Card({}, Card::Padding::Flush);
    strip->body().addWidget(m_inspector);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(spacing::small + 2);
    layout->addWidget(panes, 1);
    layout->addWidget(strip);

    m_inspector->followed = [this](const CodeFocus& goal) {
        moveTo(goal, Step::New);
        (goal.line.valid() ? static_cast<QWidget*>(m_source) : m_sass)->setFocus();
    };
    m_source->sideChosen = m_sass->sideChosen = [this](Side side) { sideChosen(side); };
    m_source->activated = m_sass->activated = [this](int) { followBlame(); };
}

QWidget* CodePanel::makeSourceCard()
{
    m_files->setAccessibleName("Source file");
    m_files->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_files->setMaximumWidth(260);
    m_files->setFixedHeight(toolHeight);
    m_sourceCard->addTool(m_files);
    m_languages = new SegmentedControl(
        {{"Source", "The lines that were written"}, {"PTX", "What they were compiled to"}}, [this](int index) {
            m_wantsPtx = index == 1;
            showListing(index == 1 ? m_byPtx : m_bySource);
        });
    m_sourceCard->addTool(m_languages);
    m_sourceCard->addTool(m_sourceSearch);
    QToolButton* edit = makeIconButton("edit", "Open in editor");
    edit->setFixedSize(toolHeight, toolHeight);
    edit->setDefaultAction(m_edit);
    m_sourceCard->addTool(edit);
    m_edit->setShortcut(QKeySequence("Ctrl+Shift+E"));
    connect(m_edit, &QAction::triggered, this, [this] {
        const int row = m_source->currentRow() >= 0        ? m_source->currentRow()
                        : m_source->marks().linked.empty() ? 0
                                                           : m_source->marks().linked.back();
        if (m_listing && m_source->rowCount() > 0)
            openInEditor(this, toQt(m_listing->files[m_source->file()].path), m_source->numberAt(std::max(row, 0)));
    });
    m_source->menuOpening = m_sass->menuOpening = [this](QMenu& menu) { menu.addAction(m_edit); };
    addInset(*m_sourceCard, m_sourceNote);
    m_sourceCard->body().addWidget(m_source, 1);
    connect(m_files, &QComboBox::activated, this, [this](int file) {
        const std::vector<std::uint32_t> ranked = hottestLines(*m_listing, m_side);
        const auto inFile = [&](const ListedLine& line) { return std::cmp_equal(line.file, file); };
        const auto hot = std::ranges::find_if(ranked, [&](std::uint32_t i) { return inFile(m_listing->lines[i]); });
        const LineId line(
            hot != ranked.end() ? *hot : std::ranges::find_if(m_listing->lines, inFile) - m_listing->lines.begin());
        moveTo(focusOnLine(*m_listing, line, m_side), Step::New);
    });
    m_source->chosen = [this](int row) {
        if (const LineId line = m_source->lineAt(row); line.valid()) {
            moveTo(focusOnLine(*m_listing, line, m_side), Step::Amend);
            return;
        }
        m_focus.reset();
        markFocus();
        m_source->setCurrentRow(row);
    };
    return m_sourceCard;
}

QWidget* CodePanel::makeSassCard()
{
    m_sassCard->addTool(m_sassSearch);
    for (const int direction : {-1, 1}) {
        QToolButton* button = direction < 0 ? makeIconButton("up", "Previous hottest place (Shift+F8)")
                                            : makeIconButton("down", "Next hottest place (F8)");
        connect(button, &QToolButton::clicked, this, [this, direction] { stepHottest(direction); });
        button->setFixedSize(toolHeight, toolHeight);
        m_sassCard->addTool(button);
    }
    addInset(*m_sassCard, m_sassNote);
    m_sassCard->body().addWidget(m_sass, 1);
    m_sass->chosen = [this](int row) { moveTo({static_cast<std::uint32_t>(row)}, Step::Amend); };
    return m_sassCard;
}

bool CodePanel::find()
{
    QLineEdit* field = m_source->hasFocus() ? m_sourceSearch : m_sass->hasFocus() ? m_sassSearch : nullptr;
    if (field) {
        field->setFocus();
        field->selectAll();
    }
    return field != nullptr;
}

void CodePanel::clear(const QString& placeholder)
{
    m_run.reset();
    m_listing = m_bySource = m_byPtx = nullptr;
    m_languages->hide();
    m_edit->setEnabled(false);
    m_focus.reset();
    m_files->clear();
    m_files->hide();
    m_source->clear();
    m_sass->setListing(nullptr, nullptr);
    m_sass->setPlaceholder(placeholder);
    m_sourceCard->setNote({});
    m_sassCard->setNote({});
    showNotices(*m_sourceNote, {});
    showNotices(*m_sassNote, {});
    markFocus();
}

void CodePanel::setListing(const RunPtr& run, const ListingPtr& listing, const ListingPtr& ptx)
{
    m_run = run;
    m_bySource = listing;
    m_byPtx = ptx;
    const bool hasSource = std::ranges::any_of(listing->files, [](const ListedFile& file) { return !!file.source; });
    const bool showsPtx = ptx && (listing->files.empty() || m_wantsPtx.value_or(!hasSource));
    m_languages->setVisible(ptx && !listing->files.empty());
    m_languages->setCurrent(showsPtx ? 1 : 0);
    showListing(showsPtx ? ptx : listing);
}

void CodePanel::showListing(const ListingPtr& listing)
{
    const ListingPtr before = std::exchange(m_listing, listing);
    // Until its code and first samples have come, a live listing has nothing to hold on to.
    const bool continues = before && before->function.isSameCode(listing->function.names) &&
                           before->code->lack == listing->code->lack &&
                           (before->function.samples() > 0 || listing->function.samples() == 0);
    const bool sameLines = continues && before->code->linesArePtx == listing->code->linesArePtx;
    m_sass->setPlaceholder({});
    m_sass->setListing(m_run, listing);
    m_sourceCard->setVisible(!listing->files.empty());
    if (!sameLines) {
        m_files->clear();
        for (const ListedFile& file : listing->files)
            m_files->addItem(toQt(fileName(file.path)));
        m_files->setVisible(listing->files.size() > 1);
    }
    m_edit->setEnabled(false);
    if (listing->files.empty())
        m_source->clear();
    else
        showFile(sameLines ? m_source->file() : 0);
    showNotes();

    const std::optional<CodeFocus> focus = std::exchange(m_focus, std::nullopt);
    const auto same =
        continues && focus ? listing->instructionAt(before->instructions[focus->instruction].offset) : std::nullopt;
    if (!continues)
        focusHottest();
    else if (same && sameLines)
        m_focus = CodeFocus{*same, focus->line};
    else if (same)
        applyFocus({*same, focus->line.valid() ? listing->instructions[*same].line : LineId()});
    if (focus || !sameLines)
        markFocus();
}

void CodePanel::showNotes()
{
    const FunctionCode& code = *m_listing->code;
    showNotices(*m_sassNote, present({sassNote(*m_run, code), lineInfoNote(code)}));
    std::string note = (*m_run)[m_listing->function.names.shortName];
    if (!code.instructions.empty())
        note += " · " + formatCounted(code.instructions.size(), "instruction");
    if (!code.flow.loops().empty())
        note += " · " + formatCounted(code.flow.loops().size(), "loop");
    if (code.lack == FunctionCode::Lack::Rest)
        note += " · disassembling the rest…";
    m_sassCard->setNote(toQt(note));
}

void CodePanel::showFile(std::uint32_t file)
{
    m_source->setFile(m_run, m_listing, file);
    m_files->setCurrentIndex(static_cast<int>(file));
    m_edit->setEnabled(canEdit(toQt(m_listing->files[file].path)));
    m_edit->setToolTip(m_edit->isEnabled() ? "Open in editor (Ctrl+Shift+E)" : "This file is not on this machine");
    const bool standsIn = m_listing != m_bySource && !m_wantsPtx;
    const QString path = m_listing->files.size() > 1 ? QString() : toQt(m_listing->files[file].path);
    m_sourceCard->setNote(standsIn ? "not in the recording, so this is its PTX" : path);
    showNotices(*m_sourceNote, present({sourceNote(m_listing->files[file])}));
}

void CodePanel::setSide(Side side)
{
    m_side = side;
    m_source->setSide(side);
    m_sass->setSide(side);
}

void CodePanel::focusHottest()
{
    // A first part has its SASS around the hottest instruction, which need not be on the hottest line.
    const bool whole = m_listing->code->lack != FunctionCode::Lack::Rest;
    if (const auto lines = hottestLines(*m_listing, m_side); whole && !lines.empty())
        applyFocus(focusOnLine(*m_listing, LineId(lines[0]), m_side));
    else if (const auto instructions = hottestInstructions(*m_listing, m_side); !instructions.empty())
        applyFocus({instructions[0]});
    else if (const auto accesses = wastefulAccesses(m_listing); !accesses.empty())
        applyFocus({accesses.front().index});
    else if (!m_listing->instructions.empty())
        applyFocus({0});
}

void CodePanel::stepHottest(int direction)
{
    if (!m_listing)
        return;
    const bool byLine = m_focus ? m_focus->line.valid() : !m_listing->lines.empty();
    const std::vector<std::uint32_t> ranked =
        byLine ? hottestLines(*m_listing, m_side) : hottestInstructions(*m_listing, m_side);
    if (ranked.empty())
        return;
    const auto here =
        m_focus ? std::ranges::find(ranked, byLine ? m_focus->line.index() : m_focus->instruction) : ranked.end();
    const std::uint32_t next =
        ranked[here == ranked.end()
                   ? 0
                   : std::clamp<std::ptrdiff_t>(here - ranked.begin() + direction, 0, std::ssize(ranked) - 1)];
    moveTo(byLine ? focusOnLine(*m_listing, LineId(next), m_side) : CodeFocus{next}, Step::Amend);
}

/// A branch leads to its target. Anything else leads across the heaviest link of blame, in either direction.
void CodePanel::followBlame()
{
    if (!m_focus)
        return;
    const std::vector<Instruction>& code = m_listing->code->instructions;
    if (!m_focus->line.valid() && m_focus->instruction < code.size()) {
        if (const auto target = targetIndex(code[m_focus->instruction], code.size())) {
            moveTo({*target}, Step::New);
            return;
        }
    }
    std::optional<BlamePartner> heaviest;
    for (const Side side : {Side::Waits, Side::Caused}) {
        const std::vector<BlamePartner> partners = mainPartners(*m_listing, *m_focus, side);
        if (!partners.empty() && (!heaviest || partners[0].stalls.samples > heaviest->stalls.samples))
            heaviest = partners[0];
    }
    if (heaviest) {
        const LineId line = m_listing->instructions[heaviest->instruction].line;
        moveTo({heaviest->instruction, m_focus->line.valid() ? line : LineId()}, Step::New);
    }
}

void CodePanel::moveTo(const CodeFocus& focus, Step step)
{
    applyFocus(focus);
    if (moved)
        moved(*focusPlace(), step);
}

std::optional<CodeFocus> CodePanel::focusPlace() const
{
    return m_focus && m_listing != m_bySource ? CodeFocus{m_focus->instruction} : m_focus;
}

void CodePanel::setFocusPlace(const CodeFocus& focus)
{
    if (focus != focusPlace())
        applyFocus(m_listing == m_bySource ? focus : CodeFocus{focus.instruction});
}

void CodePanel::applyFocus(const CodeFocus& focus)
{
    if (std::exchange(m_focus, focus) == focus)
        return;
    // The view that was clicked stays still under the pointer.
    const bool sassStays = m_sass->hasFocus() && std::cmp_equal(m_sass->currentRow(), focus.instruction);
    const LineId line = focus.line.valid() ? focus.line : m_listing->instructions[focus.instruction].line;
    if (line.valid() && (*m_listing)[line].file != m_source->file())
        showFile((*m_listing)[line].file);
    const bool sourceStays = m_source->hasFocus() && m_source->currentRow() == m_source->rowOf(line);
    markFocus();
    if (!sassStays)
        m_sass->reveal(static_cast<int>(focus.instruction));
    if (line.valid() && !sourceStays)
        m_source->reveal(m_source->rowOf(line));
}

void CodePanel::markFocus()
{
    CodeView::Marks source;
    CodeView::Marks sass;
    const bool onLine = m_focus && m_focus->line.valid();
    if (m_focus) {
        const auto mark = [&](std::vector<int> CodeView::Marks::* rows, std::uint32_t instruction) {
            (sass.*rows).push_back(static_cast<int>(instruction));
            (source.*rows).push_back(m_source->rowOf(m_listing->instructions[instruction].line));
        };
        for (const std::uint32_t i :
             onLine ? (*m_listing)[m_focus->line].instructions : std::vector{m_focus->instruction})
            mark(&CodeView::Marks::linked, i);
        for (const BlamePartner& partner : mainPartners(*m_listing, *m_focus, Side::Waits))
            mark(&CodeView::Marks::causes, partner.instruction);
        for (const BlamePartner& partner : mainPartners(*m_listing, *m_focus, Side::Caused))
            mark(&CodeView::Marks::waiters, partner.instruction);
        for (std::vector<int>* rows : {&source.linked, &source.causes, &source.waiters, &sass.causes, &sass.waiters})
            std::ranges::sort(*rows);
        m_inspector->display(*m_run, *m_listing, *m_focus, m_side);
    } else {
        m_inspector->clear();
    }
    m_source->setMarks(std::move(source));
    m_sass->setMarks(std::move(sass));
    m_source->setCurrentRow(onLine ? m_source->rowOf(m_focus->line) : -1);
    m_sass->setCurrentRow(m_focus && !onLine ? static_cast<int>(m_focus->instruction) : -1);
}

} // namespace wg::ui
