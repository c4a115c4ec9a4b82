#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/count_tables.h"
#include "core/tables/hotspot_tables.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>
#include <numeric>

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
    if (isWasteful(cost.counts))
        parts.push_back(wasteInBrief(listing, index));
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
    const auto executed = [&](const std::string& cell) {
        return listing.function.counts ? fmt::format("{:>13}", cell) : "";
    };
    std::string text = listing.instructions.empty() ? "" : '\n' + executed("Executed") + "    Waits  Caused    PC\n";
    LineId shown;
    for (std::uint32_t i = 0; i < listing.instructions.size(); ++i) {
        const ListedInstruction& row = listing.instructions[i];
        if (row.line.valid() && std::exchange(shown, row.line) != row.line) {
            text += executed("") + fmt::format("{:>30}// {}", "", printable(listing.place(row.line)));
            const std::string_view source = trim(listing.sourceText(row.line));
            text += (source.empty() ? "" : "  " + printable(source)) + '\n';
        }
        const std::string line =
            executed(row.cost.counts.executed > 0 ? formatCount(row.cost.counts.executed) : "") +
            fmt::format("  {:>7} {:>7} {:>5} {:<5} {:<48}{}", share(row.cost.waits),
                        listing.code->hasSass() ? share(row.cost.caused) : "", fmt::format("{:04x}", row.offset),
                        std::string(std::min(loopDepth(listing, i), deepestDrawnLoop), '|'), printable(listing.sass(i)),
                        remarks(run, listing, i));
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

std::string listingText(const Run& run, const SampledFunctions& samples, const Listing& listing, bool wasChosen)
{
    std::string text = reasonsText(run, listing.function);
    if (samples.chosen.size() > 1 && wasChosen)
        text +=
            labelledLine("Note", fmt::format("This is the slowest of {} kernels that match. Choose another by its id "
                                             "in --section kernels.",
                                             samples.chosen.size()));
    for (const NoticeRecord& note : listingNotes(run, samples.all, listing))
        text += labelledLine("Note", note.message);
    return text + codeText(run, listing);
}

} // namespace

Table listingTable(ReportContext& context)
{
    const Run& run = context.run;
    SampledFunctions& samples = context.samples();
    const ListingPtr listing =
        samples.chosen.empty() ? nullptr : listingsOf(run, std::span(samples.chosen).first(1), samples.library).front();
    if (listing && context.options.forText)
        return {.title = "Listing of " + printable(run[listing->function.names.shortName]),
                .text = listingText(run, samples, *listing, !context.options.kernel.empty())};

    std::map<std::uint32_t, IdList> awaited = listing ? awaitedOffsets(*listing) : std::map<std::uint32_t, IdList>();
    const bool sampled = samples.all.samples > 0;
    const bool hasSass = listing && listing->code->hasSass();
    const auto at = [&](std::uint32_t i) -> const ListedInstruction& { return listing->instructions[i]; };
    const auto knownIf = [](bool condition, auto get) {
        return [=](std::uint32_t i) { return condition ? toCell(get(i)) : Cell(); };
    };
    Fields<std::uint32_t> fields{
        {{"pc_offset"}, [&](std::uint32_t i) { return at(i).offset; }},
        {{"sass"}, [&](std::uint32_t i) { return textOrNull(std::string(listing->sass(i))); }},
        {{"file"}, [&](std::uint32_t i) { return fileCell(*listing, at(i).line); }},
        {{"line"}, [&](std::uint32_t i) { return lineCell(*listing, at(i).line); }},
        {{"samples"}, knownIf(sampled, [&](std::uint32_t i) { return at(i).cost.waits.samples; })},
        {{"not_issued"}, knownIf(sampled, [&](std::uint32_t i) { return at(i).cost.waits.notIssued; })},
        {{"stalls"}, knownIf(sampled, [&](std::uint32_t i) { return stallCells(run, at(i).cost.waits); })},
        {{"caused_samples"}, knownIf(sampled && hasSass, [&](std::uint32_t i) { return at(i).cost.caused.samples; })},
        {{"caused_stalls"},
         knownIf(sampled && hasSass, [&](std::uint32_t i) { return stallCells(run, at(i).cost.caused); })},
        {{"waits_for"}, knownIf(sampled && hasSass, [&](std::uint32_t i) { return awaited[i]; })},
        {{"loop_depth"}, knownIf(hasSass, [&](std::uint32_t i) { return loopDepth(*listing, i); })},
        {{"live_registers"},
         [&](std::uint32_t i) {
             return hasSass && i < listing->code->liveRegisters.size() ? integer(listing->code->liveRegisters[i])
                                                                       : Cell();
         }},
        {{"spill"}, knownIf(hasSass, [&](std::uint32_t i) { return listing->spills(i); })}};
    addCountFields(fields, [&](std::uint32_t i) { return countsIn(*listing, at(i).cost); });
    std::vector<std::uint32_t> rows(listing ? listing->instructions.size() : 0);
    std::iota(rows.begin(), rows.end(), 0);
    return tabulate("Listing", fields, run, rows);
}

} // namespace wg
