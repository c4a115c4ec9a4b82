#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/base/text.h"
#include "core/tables/hotspot_sections.h"

#include <cmath>
#include <set>

namespace wg {
namespace {

Cell timeCell(const Estimate& estimate)
{
    return estimate.timeNs ? integer(std::llround(*estimate.timeNs)) : Cell();
}

Cell shareCell(const Estimate& estimate)
{
    return estimate.ofRun ? Cell(*estimate.ofRun) : Cell();
}

/// "a.h:3 (inner) < b.cu:9", if the instruction is in an inlined call.
Cell chainCell(const Listing& listing, std::uint32_t instruction)
{
    std::vector<std::string> links;
    for (const SourceLine& link : listing.chain(instruction))
        links.push_back(formatSourceLine(link.file, link.line) +
                        (link.function.empty() ? "" : " (" + link.function + ')'));
    return links.size() > 1 ? Cell(join(links, " < ")) : Cell();
}

void addNote(Table& table, const std::string& message)
{
    if (!contains(table.note, message))
        table.note += (table.note.empty() ? "" : " ") + message;
}

} // namespace

NamedCounts stallCells(const Run& run, const StallCounts& stalls, std::uint64_t StallCounts::Count::* field)
{
    NamedCounts counts;
    for (const StallCounts::Count& count : stalls.byReason) {
        if (count.*field > 0)
            counts.emplace_back(run[count.reason], count.*field);
    }
    return counts;
}

Cell fileCell(const Listing& listing, LineId line)
{
    return line.valid() ? Cell(listing.files[listing[line].file].path) : Cell();
}

Cell lineCell(const Listing& listing, LineId line)
{
    return line.valid() ? integer(listing[line].number) : Cell();
}

HotspotReport::HotspotReport(const Run& run, const ReportOptions& options)
    : m_run(run), m_options(options), m_hotspots(hotspots(run)),
      m_chosen(functionsMatching(run, m_hotspots, options.kernel))
{}

Status HotspotReport::check() const
{
    if (m_chosen.empty() && !m_options.kernel.empty())
        return Error{"no kernel matches \"" + m_options.kernel + "\"; see --section kernels"};
    return {};
}

Table HotspotReport::stalls()
{
    Table table{.title = "Stalls by kernel",
                .columns = {{"function"},
                            {"kernel_ids"},
                            {"time_ns", "Time", Style::Duration},
                            {"share", "Share", Style::Percent},
                            {"samples", "Samples", Style::Count},
                            {"not_issued", "Not issued", Style::Count},
                            {"margin", "±", Style::Percent},
                            {"stalls", "Stalls"},
                            {"not_issued_stalls"},
                            {"short_name", "Kernel"}}};
    std::vector<const HotFunction*> functions = m_chosen;
    std::erase_if(functions, [](const HotFunction* function) { return function->samples() == 0; });
    keepTop(functions, m_options, table);
    for (const HotFunction* function : functions) {
        const StallCounts& stalls = function->profile.stalls;
        const Estimate whole = estimate(*function, stalls.samples);
        table.rows.push_back({m_run[function->names.name], idList(function->profile.kernels), timeCell(whole),
                              shareCell(whole), integer(stalls.samples), integer(stalls.notIssued),
                              estimate(*function, stalls.samples / 2).margin, stallCells(m_run, stalls),
                              stallCells(m_run, stalls, &StallCounts::Count::notIssued),
                              m_run[function->names.shortName]});
    }
    if (std::ranges::any_of(functions, [](const HotFunction* f) { return f->samples() < enoughSamples; }))
        table.note = "Where ± is over 5%, the samples are too few to rely on: run longer, or lower --sampling-period.";
    return table;
}

Table HotspotReport::lines()
{
    Table table{.title = "Hotspots by line, blamed on their cause",
                .columns = {{"function"},
                            {"kernel_ids"},
                            {"file"},
                            {"line"},
                            {"time_ns", "Caused", Style::Duration},
                            {"share"},
                            {"kernel_share", "Of kernel", Style::Percent},
                            {"margin", "±", Style::Percent},
                            {"caused_samples"},
                            {"caused_not_issued"},
                            {"caused_stalls", "Stalls"},
                            {"samples"},
                            {"not_issued"},
                            {"stalls"},
                            {"spills"},
                            {"short_name", "Kernel"},
                            {"place", "Line"},
                            {"source", "Source"},
                            {"source_changed"}}};
    std::vector<HotPlace> places = hotLines(m_run, m_chosen, Side::Caused, m_library);
    if (places.empty() && m_hotspots.samples > 0)
        table.note = m_run.cubins.empty()
                         ? "The recording holds no code, so it has no lines."
                         : "No sampled kernel has readable line info. Compile your own with -lineinfo.";
    keepTop(places, m_options, table);
    for (const HotPlace& place : places) {
        const Listing& listing = *place.listing;
        const LineId line(place.index);
        const Cost& cost = listing[line].cost;
        const ListedFile& file = listing.files[listing[line].file];
        table.rows.push_back(
            {m_run[listing.function.names.name], idList(listing.function.profile.kernels), fileCell(listing, line),
             lineCell(listing, line), timeCell(place.estimate), shareCell(place.estimate), place.estimate.ofFunction,
             place.estimate.margin, integer(cost.caused.samples), integer(cost.caused.notIssued),
             stallCells(m_run, cost.caused), integer(cost.waits.samples), integer(cost.waits.notIssued),
             stallCells(m_run, cost.waits), listing.code->hasSass() ? Cell(listing[line].spills) : Cell(),
             m_run[listing.function.names.shortName], listing.place(line),
             textOrNull(std::string(trim(listing.sourceText(line)))),
             file.source ? Cell(static_cast<bool>(file.source->changedSinceBuild)) : Cell()});
        if (!listing.code->hasSass())
            addNote(table, "Without SASS, a stall counts for the line that waits.");
        if (file.source && sourceNote(file))
            addNote(table, sourceNote(file)->message);
    }
    return table;
}

/// Disassembling is most of a report's time, and --top needs little of it.
std::vector<const HotFunction*> HotspotReport::functionsOfTopInstructions() const
{
    std::vector<std::pair<std::pair<double, std::uint64_t>, const HotFunction*>> ranked;
    for (const HotFunction* function : m_chosen) {
        for (const PcProfile& pc : function->profile.pcs)
            ranked.push_back(
                {{estimate(*function, pc.stalls.samples).timeNs.value_or(0), pc.stalls.samples}, function});
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
    std::set<const HotFunction*> functions;
    for (std::size_t i = 0; i < std::min(ranked.size(), m_options.top.value_or(SIZE_MAX)); ++i)
        functions.insert(ranked[i].second);
    return {functions.begin(), functions.end()};
}

Table HotspotReport::instructions()
{
    Table table{.title = "Hotspots by instruction, where warps wait",
                .columns = {{"function"},
                            {"kernel_ids"},
                            {"time_ns", "Time", Style::Duration},
                            {"share"},
                            {"kernel_share", "Of kernel", Style::Percent},
                            {"margin"},
                            {"samples", "Samples", Style::Count},
                            {"not_issued"},
                            {"stalls", "Stalls"},
                            {"caused_samples"},
                            {"short_name", "Kernel"},
                            {"pc_offset", "PC", Style::Hex},
                            {"cause_pc_offset", "Waits for", Style::Hex},
                            {"cause_file"},
                            {"cause_line"},
                            {"file"},
                            {"line", "Line"},
                            {"inline_chain"},
                            {"sass", "Instruction"}}};
    for (const NoticeRecord& note : sampleNotes(m_run, m_hotspots))
        addNote(table, note.message);
    std::vector<HotPlace> places = hotInstructions(m_run, functionsOfTopInstructions(), Side::Waits, m_library);
    std::erase_if(places, [](const HotPlace& place) { return place.estimate.samples == 0; });
    keepTop(places, m_options, table);
    std::size_t sampled = 0;
    for (const HotFunction* function : m_chosen)
        sampled += function->profile.pcs.size();
    table.omittedRows = m_options.top ? sampled - places.size() : 0;

    for (const HotPlace& place : places) {
        const Listing& listing = *place.listing;
        if (const auto note = sassNote(m_run, *listing.code))
            addNote(table, note->message);
        const std::optional<std::uint32_t> causeIndex = mainCause(listing, place.index);
        const ListedInstruction* cause = causeIndex ? &listing.instructions[*causeIndex] : nullptr;
        const LineId causeLine = cause ? cause->line : LineId();
        const ListedInstruction& row = listing.instructions[place.index];
        table.rows.push_back({m_run[listing.function.names.name], idList(listing.function.profile.kernels),
                              timeCell(place.estimate), shareCell(place.estimate), place.estimate.ofFunction,
                              place.estimate.margin, integer(row.cost.waits.samples), integer(row.cost.waits.notIssued),
                              stallCells(m_run, row.cost.waits),
                              listing.code->hasSass() ? integer(row.cost.caused.samples) : Cell(),
                              m_run[listing.function.names.shortName], integer(row.offset),
                              cause ? integer(cause->offset) : Cell(), fileCell(listing, causeLine),
                              lineCell(listing, causeLine), fileCell(listing, row.line), lineCell(listing, row.line),
                              chainCell(listing, place.index), textOrNull(std::string(listing.sass(place.index)))});
    }
    return table;
}

} // namespace wg
