#include "ui/hotspots/source_view.h"

#include "core/analysis/hotspots/instruction_counts.h"
#include "core/base/units.h"
#include "ui/hotspots/inspector.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {
namespace {

constexpr std::size_t longestShownLine = 2000;

} // namespace

void SourceView::scan(const ListedFile& file)
{
    if (std::exchange(m_scanned, file.source) == file.source)
        return;
    m_openBlocks.clear();
    m_widestLine = 0;
    OpenBlock open;
    for (const std::string_view whole : file.text) {
        const std::string_view line = whole.substr(0, longestShownLine);
        m_openBlocks.push_back(open);
        if (!open.empty() || line.find_first_of("*\"'") != std::string_view::npos)
            tokenizeSource(line, languageOf(file.path), open);
        m_widestLine = std::max(m_widestLine, static_cast<int>(std::ssize(line) + 3 * std::ranges::count(line, '\t')));
    }
}

void SourceView::setFile(const RunPtr& run, const ListingPtr& listing, std::uint32_t file)
{
    m_file = file;
    scan(listing->files[file]);
    m_lines.clear();
    for (std::size_t i = 0; i < listing->lines.size(); ++i) {
        if (listing->lines[i].file == file)
            m_lines[listing->lines[i].number] = LineId(i);
    }
    m_pastTheText.clear();
    for (const auto& entry : m_lines) {
        if (entry.first > m_openBlocks.size())
            m_pastTheText.push_back(entry.first);
    }
    present(run, listing, m_widestLine);
}

void SourceView::clear()
{
    scan({});
    m_lines.clear();
    m_pastTheText.clear();
    present(nullptr, nullptr, 0);
}

int SourceView::rowCount() const
{
    return static_cast<int>(m_openBlocks.size() + m_pastTheText.size());
}

std::uint32_t SourceView::numberAt(int index) const
{
    return index < std::ssize(m_openBlocks) ? index + 1 : m_pastTheText[index - m_openBlocks.size()];
}

int SourceView::rowOf(LineId line) const
{
    if (!listing() || !line.valid() || (*listing())[line].file != m_file)
        return -1;
    const std::uint32_t number = (*listing())[line].number;
    if (number <= m_openBlocks.size())
        return static_cast<int>(number) - 1;
    return static_cast<int>(std::ssize(m_openBlocks) +
                            (std::ranges::lower_bound(m_pastTheText, number) - m_pastTheText.begin()));
}

LineId SourceView::lineAt(int index) const
{
    const auto found = m_lines.find(numberAt(index));
    return found == m_lines.end() ? LineId() : found->second;
}

const Cost* SourceView::costOf(int index) const
{
    const LineId line = lineAt(index);
    return line.valid() ? &(*listing())[line].cost : nullptr;
}

std::string_view SourceView::plainText(int index) const
{
    return index < std::ssize(m_openBlocks) ? listing()->files[m_file].text[index] : std::string_view();
}

CodeView::Row SourceView::row(int index) const
{
    Row result{.label = QString::number(numberAt(index)), .cost = costOf(index)};
    if (index < std::ssize(m_openBlocks)) {
        const ListedFile& shown = listing()->files[m_file];
        OpenBlock open = m_openBlocks[index];
        result.tokens = tokenizeSource(shown.text[index].substr(0, longestShownLine), languageOf(shown.path), open);
    }
    if (!result.cost)
        return result;
    const ListedLine& line = (*listing())[lineAt(index)];
    const double inlinedShare = estimate(listing()->function, line.inlinedSamples).ofFunction;
    const auto wasteful = mostWasteful(*listing(), instructionsOf(*listing(), {0, lineAt(index)}));
    result.tagWarns = line.spills || wasteful;
    if (wasteful)
        result.tag = toQt(wasteAsFactor(listing()->instructions[*wasteful].cost.counts));
    else if (line.spills)
        result.tag = "spill";
    else if (inlinedShare >= 0.01)
        result.tag = toQt(formatPercent(inlinedShare)) + " inlined";
    return result;
}

QString SourceView::toolTipOf(int index) const
{
    const LineId id = lineAt(index);
    if (!id.valid())
        return {};
    const ListedLine& line = (*listing())[id];
    QString text = toQt(listing()->place(id) + ", " + formatCounted(line.instructions.size(), "instruction"));
    if (line.spills)
        text += "\nIt uses local memory: registers were spilled, or an array is indexed at run time.";
    if (line.inlinedSamples > 0)
        text += "\nThe calls inlined here cause a further " +
                toQt(formatPercent(estimate(listing()->function, line.inlinedSamples).ofFunction)) + '.';
    return text + "\n\n" + describeCost(run(), *listing(), line.cost);
}

} // namespace wg::ui
