#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/hotspot_sections.h"
#include "core/tables/text_layout.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::size_t explainedReasons = 3;
constexpr double smallestNotedShare = 0.01;
constexpr std::uint32_t deepestDrawnLoop = 4;

std::uint32_t loopDepth(const Listing& listing, std::uint32_t instruction)
{
    const bool known = listing.code->hasSass() && instruction < listing.code->instructions.size();
    return known ? listing.code->flow.blockOf(instruction).loopDepth : 0;
}

/// By waiter, the offsets of what it waits for.
std::map<std::uint32_t, IdList> awaitedOffsets(const Listing& listing)
{
    std::map<std::uint32_t, IdList> awaited;
    for (const BlameLink& link : listing.links) {
        IdList& offsets = awaited[link.waiter];
        const std::int64_t offset = listing.instructions[link.cause].offset;
        if (std::ranges::find(offsets, offset) == offsets.end())
            offsets.push_back(offset);
    }
    return awaited;
}

std::string reasonsText(const Run& run, const HotFunction& function)
{
    std::string text;
    const std::vector<StallCounts::Count>& counts = function.profile.stalls.byReason;
    for (const StallCounts::Count& count : std::span(counts).first(std::min(counts.size(), explainedReasons))) {
        const StallReason reason = stallReason(run[count.reason]);
        text += labelledLine(formatPercent(estimate(function, count.samples).ofFunction),
                             fmt::format("{}: {} {}", reason.name, reason.meaning, reason.cure));
    }
    return text;
}

std::string remarks(const Run& run, const Listing& listing, std::uint32_t index)
{
    const Cost& cost = listing.instructions[index].cost;
    const auto matters = [&](const StallCounts& stalls) {
        return estimate(listing.function, stalls.samples).ofFunction >= smallestNotedShare;
    };
    std::vector<std::string> parts;
    if (listing.spills(index))
        parts.emplace_back("spill");
    if (matters(cost.waits) || matters(cost.caused))
        parts.push_back(printable(run[(matters(cost.waits) ? cost.waits : cost.caused).byReason.front().reason]));
    if (const auto cause = mainCause(listing, index); cause && matters(cost.waits))
        parts.push_back(fmt::format("waits for {:04x}", listing.instructions[*cause].offset));
    return parts.empty() ? "" : " ; " + join(parts, ", ");
}

std::string codeText(const Run& run, const Listing& listing)
{
    const auto share = [&](const StallCounts& stalls) {
        return stalls.samples == 0 ? "" : formatPercent(estimate(listing.function, stalls.samples).ofFunction);
    };
    std::string text = listing.instructions.empty() ? "" : "\n    Waits  Caused    PC\n";
    LineId shown;
    for (std::uint32_t i = 0; i < listing.instructions.size(); ++i) {
        const ListedInstruction& row = listing.instructions[i];
        if (row.line.valid() && std::exchange(shown, row.line) != row.line) {
            text += fmt::format("{:>30}// {}", "", printable(listing.place(row.line)));
            const std::string_view source = trim(listing.sourceText(row.line));
            text += (source.empty() ? "" : "  " + printable(source)) + '\n';
        }
        const std::string line =
            fmt::format("  {:>7} {:>7} {:>5} {:<5} {:<48}{}", share(row.cost.waits),
                        listing.code->hasSass() ? share(row.cost.caused) : "", fmt::format("{:04x}", row.offset),
                        std::string(std::min(loopDepth(listing, i), deepestDrawnLoop), '|'), printable(listing.sass(i)),
                        remarks(run, listing, i));
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

} // namespace

Table HotspotReport::listing()
{
    Table table{.title = "Listing",
                .columns = {{"pc_offset"},
                            {"sass"},
                            {"file"},
                            {"line"},
                            {"samples"},
                            {"not_issued"},
                            {"stalls"},
                            {"caused_samples"},
                            {"caused_stalls"},
                            {"waits_for"},
                            {"loop_depth"},
                            {"spill"}}};
    if (m_chosen.empty())
        return table;
    const ListingPtr made = listingsOf(m_run, std::span(m_chosen).first(1), m_library).front();
    const Listing& listing = *made;
    if (m_options.forText) {
        table.title = "Listing of " + printable(m_run[listing.function.names.shortName]);
        table.text = reasonsText(m_run, listing.function);
        if (m_chosen.size() > 1 && !m_options.kernel.empty())
            *table.text +=
                labelledLine("Note", fmt::format("This is the slowest of {} kernels that match. Choose another "
                                                 "by its id in --section kernels.",
                                                 m_chosen.size()));
        for (const NoticeRecord& note : listingNotes(m_run, m_hotspots, listing))
            *table.text += labelledLine("Note", note.message);
        *table.text += codeText(m_run, listing);
        return table;
    }

    std::map<std::uint32_t, IdList> awaited = awaitedOffsets(listing);
    const bool sampled = m_hotspots.samples > 0;
    const bool hasSass = listing.code->hasSass();
    const auto known = [](bool condition, const auto& value) { return condition ? Cell(value) : Cell(); };
    for (std::uint32_t i = 0; i < listing.instructions.size(); ++i) {
        const ListedInstruction& row = listing.instructions[i];
        table.rows.push_back(
            {integer(row.offset), textOrNull(std::string(listing.sass(i))), fileCell(listing, row.line),
             lineCell(listing, row.line), known(sampled, integer(row.cost.waits.samples)),
             known(sampled, integer(row.cost.waits.notIssued)), known(sampled, stallCells(m_run, row.cost.waits)),
             known(sampled && hasSass, integer(row.cost.caused.samples)),
             known(sampled && hasSass, stallCells(m_run, row.cost.caused)), known(sampled && hasSass, awaited[i]),
             known(hasSass, integer(loopDepth(listing, i))), known(hasSass, listing.spills(i))});
    }
    return table;
}

} // namespace wg
