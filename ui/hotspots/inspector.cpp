#include "ui/hotspots/inspector.h"

#include "core/analysis/hotspots/instruction_counts.h"
#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace wg::ui {
namespace {

constexpr std::size_t mostLinks = 2;
constexpr std::size_t mostChainLinks = 3;
constexpr int lineHeight = 18;

class Link : public QAbstractButton {
public:
    Link()
    {
        setCursor(Qt::PointingHandCursor);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    }

    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(text()) + 2, lineHeight}; }
    QSize minimumSizeHint() const override { return {24, lineHeight}; }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        QFont face = font();
        face.setUnderline(underMouse() || hasFocus());
        painter.setFont(face);
        painter.setPen(theme().accent);
        painter.drawText(rect(), Qt::AlignVCenter, elidedKeepingLine(fontMetrics(), text(), width()));
    }
};

/// A link may be the sender of the click that replaces it.
void retire(QLayout& links)
{
    while (const std::unique_ptr<QLayoutItem> item{links.takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

void addWords(QHBoxLayout& links, const QString& words)
{
    QLabel* label = makeLabel(words, Font::Body, Tone::Muted);
    label->setFixedHeight(lineHeight);
    links.addWidget(label);
    label->show();
}

const Cost& costOf(const Listing& listing, const CodeFocus& focus)
{
    return focus.line.valid() ? listing[focus.line].cost : listing.instructions[focus.instruction].cost;
}

LineId findLine(const Listing& listing, const SourceLine& wanted)
{
    const auto found = std::ranges::find_if(listing.lines, [&](const ListedLine& line) {
        return line.number == wanted.line && listing.files[line.file].path == wanted.file;
    });
    return found == listing.lines.end() ? LineId() : LineId(found - listing.lines.begin());
}

} // namespace

std::vector<std::uint32_t> instructionsOf(const Listing& listing, const CodeFocus& focus)
{
    if (!focus.line.valid())
        return {focus.instruction};
    std::vector<std::uint32_t> own = listing[focus.line].instructions;
    std::erase_if(own, [&](std::uint32_t i) { return listing.instructions[i].line != focus.line; });
    return own;
}

CodeFocus focusOnLine(const Listing& listing, LineId line, Side side)
{
    const std::vector<std::uint32_t>& all = listing[line].instructions;
    const auto hottest = std::ranges::max_element(all, {}, [&](std::uint32_t i) {
        return std::pair(listing.instructions[i].line == line, listing.instructions[i].cost[side].samples);
    });
    return {hottest == all.end() ? 0 : *hottest, line};
}

std::vector<BlamePartner> mainPartners(const Listing& listing, const CodeFocus& focus, Side side)
{
    constexpr std::uint64_t smallestPart = 25; // A 25th of the focus's samples.
    const std::vector<std::uint32_t> own = instructionsOf(listing, focus);
    std::vector<BlamePartner> partners = partnersOf(listing, own, side);
    // A line's partners are judged as lines: unrolling spreads one of them over many instructions.
    const auto groupOf = [&](const BlamePartner& partner) {
        return focus.line.valid() ? listing.instructions[partner.instruction].line.index() : partner.instruction;
    };
    std::map<std::uint32_t, std::uint64_t> groups;
    for (const BlamePartner& partner : partners)
        groups[groupOf(partner)] += partner.stalls.samples;
    std::erase_if(partners, [&](const BlamePartner& partner) {
        return std::ranges::binary_search(own, partner.instruction) ||
               groups[groupOf(partner)] * smallestPart < costOf(listing, focus)[side].samples;
    });
    std::ranges::stable_sort(partners, std::greater(), [&](const BlamePartner& p) { return groups[groupOf(p)]; });
    return partners;
}

Inspector::Inspector()
{
    constexpr std::array stretches{17, 22, 22, 42};
    setObjectName("inspector");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(spacing::large - 1, 4, spacing::large, 3);
    layout->setSpacing(spacing::large + spacing::small);
    for (Column& column : m_columns) {
        column = {new QWidget, makeElidedLabel({}, Font::Strong), makeElidedLabel({}, Font::Body, Tone::Muted),
                  new QHBoxLayout};
        column.widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        column.widget->setFixedHeight(3 * lineHeight);
        column.links->setSpacing(spacing::small);
        auto* rows = new QVBoxLayout(column.widget);
        rows->setContentsMargins({});
        rows->setSpacing(0);
        for (QLabel* label : {column.title, column.detail}) {
            label->setFixedHeight(lineHeight);
            rows->addWidget(label);
        }
        rows->addLayout(column.links, 1);
        layout->addWidget(column.widget, stretches.at(static_cast<std::size_t>(&column - m_columns.data())));
    }
    m_columns.back().widget->hide();
}

void Inspector::clear()
{
    for (const Column& column : m_columns) {
        column.title->setText({});
        column.detail->setText({});
        column.widget->setToolTip({});
        retire(*column.links);
    }
}

void Inspector::addLink(const Column& column, const QString& text, const QString& toolTip, const CodeFocus& goal)
{
    auto* link = new Link;
    link->setText(text);
    link->setShortcut({}); // An & in a name marks none.
    link->setToolTip(plainToolTip(toolTip));
    connect(link, &QAbstractButton::clicked, this, [this, goal] { followed(goal); });
    column.links->addWidget(link);
    link->show();
}

void Inspector::displayPlace(const Listing& listing, const CodeFocus& focus, Side side)
{
    const Column& column = m_columns[0];
    const ListedInstruction& instruction = listing.instructions[focus.instruction];
    const std::string_view sass = listing.sass(focus.instruction);
    if (focus.line.valid()) {
        column.title->setText(toQt(listing.place(focus.line)));
        column.detail->setText(toQt(formatCounted(listing[focus.line].instructions.size(), "instruction")) +
                               (listing[focus.line].spills ? ", with local memory (spills)" : ""));
    } else {
        column.title->setText(formatOffset(instruction.offset) + "  " + toQt(sass));
        column.detail->setText(toQt(opcodeFacts(splitInstruction(sass).opcode).meaning));
    }

    const std::vector<SourceLine> chain = listing.chain(focus.instruction);
    if (chain.size() == 1 && focus.line.valid())
        return;
    for (std::size_t i = 0; i < chain.size(); ++i) {
        // Of a deep chain, the two ends say the most.
        if (i + 1 >= mostChainLinks && i + 1 < chain.size())
            continue;
        if (i > 0)
            addWords(*column.links, i < mostChainLinks ? "‹" : "‹ … ‹");
        const QString place = toQt(formatSourceLine(chain[i].file, chain[i].line));
        const QString function = toQt(chain[i].function);
        if (const LineId line = findLine(listing, chain[i]); line.valid())
            addLink(column, function.isEmpty() ? place : function + ':' + QString::number(chain[i].line),
                    function.isEmpty() ? place : place + " in " + function + ", which was inlined",
                    focusOnLine(listing, line, side));
    }
}

void Inspector::displaySide(const Run& run, const Listing& listing, const CodeFocus& focus, Side side)
{
    const Column& column = m_columns[side == Side::Waits ? 1 : 2];
    column.title->setText(sideTitle(side));
    const StallCounts& stalls = costOf(listing, focus)[side];
    const bool blamed = side == Side::Waits || listing.code->hasSass();
    if (stalls.samples == 0 || !blamed) {
        column.detail->setText(listing.function.samples() == 0                  ? "Not measured"
                               : blamed                                         ? "No samples"
                               : listing.code->lack == FunctionCode::Lack::Rest ? "Not known yet"
                                                                                : "Not known without SASS");
        return;
    }
    const Estimate part = estimate(listing.function, stalls.samples);
    column.title->setText(sideTitle(side) + "   " + shareWithMargin(part) +
                          (part.timeNs ? "   " + toQt(formatDuration(*part.timeNs)) : QString()));
    const StallReason reason = stallReason(run[stalls.byReason.front().reason]);
    column.detail->setText("Largest part: " + toQt(reason.title));
    column.widget->setToolTip(plainToolTip(toQt(reason.meaning) + ' ' + toQt(reason.cure) + "\n\n" +
                                               describeStalls(run, listing.function, stalls),
                                           toQt(reason.title)));

    QStringList named;
    for (const BlamePartner& partner : mainPartners(listing, focus, side)) {
        const ListedInstruction& other = listing.instructions[partner.instruction];
        const bool byLine = focus.line.valid() && other.line.valid();
        const QString text = byLine ? toQt(listing.place(other.line))
                                    : toQt(splitInstruction(listing.sass(partner.instruction)).opcode) + " at " +
                                          formatOffset(other.offset);
        if (named.contains(text) || std::cmp_equal(named.size(), mostLinks))
            continue;
        addWords(*column.links, !named.isEmpty() ? "and" : side == Side::Waits ? "Waits for" : "Holds up");
        named += text;
        addLink(column, text, toQt(byLine ? trim(listing.sourceText(other.line)) : listing.sass(partner.instruction)),
                {partner.instruction, byLine ? other.line : LineId()});
    }
}

void Inspector::displayCounts(const Listing& listing, const CodeFocus& focus)
{
    const Column& column = m_columns.back();
    column.widget->setVisible(listing.function.counts != nullptr);
    if (!listing.function.counts)
        return;
    const QString counts = describeCounts(costOf(listing, focus).counts);
    const std::optional<std::uint32_t> wasteful = mostWasteful(listing, instructionsOf(listing, focus));
    column.title->setText(wasteful ? toQt(describeWaste(listing, *wasteful)) : counts.section('\n', 0, 0));
    column.detail->setText(counts.section('\n', wasteful ? 0 : 1, wasteful ? 0 : 1));
    column.widget->setToolTip(plainToolTip(counts, "In one launch"));
    if (wasteful && focus.line.valid())
        addLink(column,
                toQt(splitInstruction(listing.sass(*wasteful)).opcode) + " at " +
                    formatOffset(listing.instructions[*wasteful].offset),
                toQt(listing.sass(*wasteful)), {*wasteful});
}

void Inspector::display(const Run& run, const Listing& listing, const CodeFocus& focus, Side side)
{
    clear();
    displayPlace(listing, focus, side);
    displaySide(run, listing, focus, Side::Waits);
    displaySide(run, listing, focus, Side::Caused);
    displayCounts(listing, focus);
    for (const Column& column : m_columns)
        column.links->addStretch();
}

} // namespace wg::ui
