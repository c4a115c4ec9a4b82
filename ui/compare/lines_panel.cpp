#include "ui/compare/lines_panel.h"

#include "core/base/units.h"
#include "core/compare/line_pairs.h"
#include "core/compare/wording.h"
#include "ui/kit/models/kernel_cells.h"
#include "ui/kit/theme/text.h"
#include "ui/kit/widgets/table_view.h"

#include <QLabel>

namespace wg::ui {
namespace {

constexpr int columnsPerSide = 3;

std::vector<TableColumn> lineColumns(bool withCounts)
{
    std::vector<TableColumn> all;
    for (std::size_t side = 0; side < 2; ++side) {
        all.push_back({.title = sideCaption(side), .width = withCounts ? 120 : 140});
        all.push_back({.title = "Source", .code = true});
        all.push_back({.title = "In a launch",
                       .toolTip = "The line's share of the kernel's samples, blamed on their cause, times the median "
                                  "launch. The colours are stall reasons.",
                       .numeric = true,
                       .width = withCounts ? 120 : 170,
                       .unit = "ns"});
    }
    all.push_back(
        {.title = "Change", .toolTip = "Of its time in a launch.", .numeric = true, .width = 84, .unit = "ns"});
    if (withCounts)
        all.push_back({.title = "Counts", .toolTip = "Those that differ, in one launch."});
    return all;
}

TableCell lineChangeCell(const LinePair& pair)
{
    const double changeNs =
        (pair.line.next ? pair.line.next->launchNs : 0) - (pair.line.base ? pair.line.base->launchNs : 0);
    return {.text = toQt(formatDurationChange(std::round(changeNs))), .value = changeNs};
}

/// `fullNs` is the time that fills a bar.
TableCell lineCostCell(const std::optional<LineCost>& line, std::size_t side, int column, double fullNs,
                       const QString& whyNot)
{
    if (!line)
        return column == 1 ? TableCell() : absentCell(whyNot);
    if (column == 0)
        return {.text = toQt(line->place), .swatch = sideColor(side), .muted = true};
    if (column == 1)
        return line->text.empty() ? absentCell("The recording does not hold the source") : TableCell{toQt(line->text)};
    TableCell cell = durationCell(std::round(line->launchNs));
    cell.toolTip = percentText(line->share) + " of the kernel's samples";
    for (const auto& [reason, share] : line->stalls) {
        cell.bar.push_back({share / line->share * line->launchNs / fullNs, stallColor(reason)});
        if (share >= line->share / 20)
            cell.toolTip += '\n' + toQt(reason) + ": " + percentText(share);
    }
    return cell;
}

} // namespace

LinesPanel::LinesPanel(Document& document)
    : m_job(document), m_table(new TableView("lines-comparison", lineColumns(false))),
      m_note(makeLabel({}, Font::Body, Tone::Muted))
{
    fillWith(m_table);
}

QWidget* LinesPanel::tools() const
{
    return m_note;
}

void LinesPanel::present(const CompareSubject& subject)
{
    m_job.cancel();
    m_table->clear();
    if (subject.kernel == nullptr)
        return;
    BothSides<QString> whyNot;
    QStringList notes;
    BothSides<const HotFunction*> functions;
    for (std::size_t side = 0; side < 2; ++side) {
        functions[side] = subject.compared->explainer.hotFunction(*subject.kernel, side);
        whyNot[side] = functions[side] != nullptr ? "The code has no such line in this run."
                                                  : "Not measured. " + whyNotMeasured(subject.compared->comparison,
                                                                                      subject.kernel, side, "hotspots");
        notes << sideCaption(side) + ": " +
                     (functions[side] != nullptr ? toQt(formatCounted(functions[side]->samples(), "sample"))
                                                 : "not measured");
    }
    m_note->setText(notes.join(" · "));
    if (functions.base == nullptr && functions.next == nullptr)
        return m_table->setPlaceholder(whyNot.base + '\n' + whyNot.next);

    m_table->setPlaceholder("Reading the code…");
    if (!m_library)
        m_library = std::make_shared<CodeLibrary>();
    const auto work = [subject, library = m_library](const Run&, const Cancelled& cancelled) {
        return subject.compared->explainer.linesOf(*subject.kernel, *library, cancelled);
    };
    const bool hasBothTimes = functions.base != nullptr && functions.base->samples() > 0 && functions.next != nullptr &&
                              functions.next->samples() > 0;
    m_job.start(work, [this, whyNot, hasBothTimes](const RunPtr&, const std::vector<LinePair>& pairs) {
        m_table->setPlaceholder("The recordings have no line information for this kernel. Build it with -lineinfo.");
        const double fullNs = pairs.empty() ? 1 : std::max(pairs.front().largerNs(), 1.0);
        m_table->setColumns(lineColumns(!pairs.empty() && pairs.front().counts));
        m_table->setRows(pairs.size(), [pairs, fullNs, whyNot, hasBothTimes](int row, int column) {
            const LinePair& pair = pairs[static_cast<std::size_t>(row)];
            if (column == 2 * columnsPerSide)
                return hasBothTimes ? lineChangeCell(pair) : absentCell("It has no samples on one side.");
            if (column > 2 * columnsPerSide)
                return TableCell{.text = toQt(pair.describeCountChanges()),
                                 .toolTip = toQt(pair.describeCountChanges())};
            const auto side = static_cast<std::size_t>(column / columnsPerSide);
            return lineCostCell(pair.line[side], side, column % columnsPerSide, fullNs, whyNot[side]);
        });
    });
}

void LinesPanel::clear()
{
    m_job.cancel();
    m_table->clear();
    m_library.reset();
}

} // namespace wg::ui
