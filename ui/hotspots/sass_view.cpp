#include "ui/hotspots/sass_view.h"

#include "core/analysis/hotspots/instruction_counts.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"

#include <QPainter>
#include <QPainterPath>

namespace wg::ui {
namespace {

constexpr int laneWidth = 6;
constexpr int headRoom = 13;

} // namespace

void SassView::setListing(const RunPtr& run, const ListingPtr& shown)
{
    if (!shown || !listing() || shown->code != listing()->code) {
        m_arrows = shown ? layOutArrows(*shown->code) : std::vector<BranchArrow>();
        m_widestRow = 0;
        m_mostLiveRegisters =
            shown && !shown->code->liveRegisters.empty() ? std::ranges::max(shown->code->liveRegisters) : 0;
        for (std::uint32_t i = 0; shown && i < shown->instructions.size(); ++i)
            m_widestRow = std::max(m_widestRow, static_cast<int>(shown->sass(i).size()));
    }
    present(run, shown, m_widestRow);
}

int SassView::rowCount() const
{
    return listing() ? static_cast<int>(listing()->instructions.size()) : 0;
}

const Cost* SassView::costOf(int index) const
{
    return &listing()->instructions[index].cost;
}

CodeView::Row SassView::row(int index) const
{
    const Listing& shown = *listing();
    const auto instruction = static_cast<std::uint32_t>(index);
    Row result{.label = formatOffset(shown.instructions[index].offset).mid(2),
               .tokens = tokenizeSass(shown.sass(instruction)),
               .cost = costOf(index),
               .tagWarns = shown.spills(instruction)};
    if (instruction < shown.code->liveRegisters.size())
        result.liveRegisters = shown.code->liveRegisters[instruction];
    const auto routine = std::ranges::find(shown.code->routines, instruction, &FunctionCode::Routine::begin);
    if (isWasteful(result.cost->counts)) {
        result.tag = toQt(wasteAsFactor(result.cost->counts));
        result.tagWarns = true;
    } else if (result.tagWarns) {
        result.tag = "spill";
    } else if (std::ranges::binary_search(shown.code->flow.loops(), instruction, {}, &ControlFlow::Loop::head)) {
        result.tag = "loop";
    } else if (routine != shown.code->routines.end()) {
        result.tag = toQt(routine->name).left(40);
    } else if (result.tokens.empty()) {
        result.tag = toQt(shown.place(shown.instructions[index].line)).right(40);
    }
    return result;
}

QString SassView::toolTipOf(int index) const
{
    const std::string_view sass = listing()->sass(index);
    QString text = toQt(sass) + '\n' + toQt(opcodeFacts(splitInstruction(sass).opcode).meaning);
    text = text.trimmed() + '\n';
    for (const SourceLine& link : listing()->chain(index)) {
        text += '\n' + toQt(formatSourceLine(link.file, link.line));
        if (!link.function.empty())
            text += " in " + toQt(link.function) + ", inlined at";
    }
    return text.trimmed() + "\n\n" + describeCost(run(), *listing(), *costOf(index));
}

int SassView::gutterWidth() const
{
    return listing() && listing()->code->hasSass() ? arrowLanes * laneWidth + headRoom : CodeView::gutterWidth();
}

void SassView::paintLoops(QPainter& painter, const QRect& area) const
{
    const FunctionCode& code = *listing()->code;
    const int end = std::min(firstVisibleRow() + visibleRowCount() + 1, static_cast<int>(code.instructions.size()));
    for (int i = firstVisibleRow(); i < end; ++i) {
        const double depth = std::min(code.flow.blockOf(i).loopDepth, 3U);
        painter.fillRect(area.left(), rowRect(i).top(), area.width() - 3, rowHeight,
                         withAlpha(theme().good, 0.07 * depth));
    }
}

void SassView::paintArrow(QPainter& painter, const QRect& area, const BranchArrow& arrow, const QPen& pen) const
{
    // Far ends are cut just outside the view, since a path of a million pixels is slow to stroke.
    const auto yOf = [&](int index) {
        return rowRect(std::clamp(index, firstVisibleRow() - 2, firstVisibleRow() + visibleRowCount() + 2))
                   .center()
                   .y() +
               0.5;
    };
    const double tip = area.right() - 4;
    const double x = area.right() - headRoom + 1.5 - std::min(arrow.lane, arrowLanes - 1) * laneWidth;
    const double from = yOf(arrow.from);
    const double to = yOf(arrow.to);
    const double bend = arrow.to > arrow.from ? 4 : -4;
    QPainterPath path({tip - 1, from});
    if (arrow.lane == arrowLanes) {
        path.quadTo(tip - 7, from, tip - 7, from + 2 * bend);
        path.moveTo(tip - 7, to - 2 * bend);
        path.quadTo(tip - 7, to, tip - 2, to);
    } else {
        path.lineTo(x + 4, from);
        path.quadTo(x, from, x, from + bend);
        path.lineTo(x, to - bend);
        path.quadTo(x, to, x + 4, to);
        path.lineTo(tip - 2, to);
    }
    painter.strokePath(path, pen);
    painter.setPen(Qt::NoPen);
    painter.setBrush(pen.color());
    painter.drawPolygon(QPolygonF({{tip, to}, {tip - 5, to - 3}, {tip - 5, to + 3}}));
}

void SassView::paintGutter(QPainter& painter, const QRect& area) const
{
    if (!listing()->code->hasSass())
        return;
    paintLoops(painter, area);
    const int first = firstVisibleRow();
    const int last = first + visibleRowCount();
    const auto inView = [&](int index) { return index >= first && index <= last; };
    const BranchArrow* selected = nullptr;
    for (const BranchArrow& arrow : m_arrows) {
        const bool passes = arrow.closesLoop && arrow.lane < arrowLanes && arrow.top() < first && arrow.bottom() > last;
        if (arrow.from == currentRow())
            selected = &arrow;
        else if (inView(arrow.from) || inView(arrow.to) || passes)
            paintArrow(painter, area, arrow, arrow.closesLoop ? QPen(theme().good, 1.5) : QPen(theme().faintText, 1));
    }
    if (selected) {
        BranchArrow whole = *selected;
        whole.lane = std::min(whole.lane, arrowLanes - 1);
        paintArrow(painter, area, whole, QPen(theme().accent, 1.8));
    }
    if (currentRow() < 0)
        return;
    // Blame points from the instruction that waits to its cause.
    const QPen dashed(theme().error, 1.4, Qt::DashLine);
    for (const int cause : marks().causes)
        paintArrow(painter, area, {currentRow(), cause, arrowLanes - 1}, dashed);
    for (const int waiter : marks().waiters)
        paintArrow(painter, area, {waiter, currentRow(), arrowLanes - 1}, dashed);
}

} // namespace wg::ui
