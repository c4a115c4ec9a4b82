#include "core/tables/hotspot_tables.h"

#include "core/analysis/hotspots/hotspot_notes.h"
#include "core/base/text.h"
#include "core/tables/count_tables.h"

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

const char* const stallsHelp = "Why warps waited. The window uses the colours of the stall chart.";
const char* const timeHelp = "An estimate: the kernel's measured time, divided by its samples.";

const ListedLine& lineOf(const HotPlace& place)
{
    return (*place.listing)[LineId(place.index)];
}

/// A field of the instruction that a place mostly waits for.
auto ofCause(auto get)
{
    return [get](const HotPlace& place) {
        const std::optional<std::uint32_t> cause = mainCause(*place.listing, place.index);
        return cause ? get(*place.listing, place.listing->instructions[*cause]) : Cell();
    };
}

/// What both rankings of places begin with.
Fields<HotPlace> placeFields(const char* timeTitle, bool marginInText, const Fields<HotPlace>& more)
{
    Fields<HotPlace> fields{
        {{"function"}, [](const Run& run, const HotPlace& p) { return run[p.listing->function.names.name]; }},
        {{"kernel_ids"}, [](const HotPlace& p) { return idList(p.listing->function.profile.kernels); }},
        {{"time_ns", timeTitle, Style::Duration, timeHelp}, [](const HotPlace& p) { return timeCell(p.estimate); }},
        {{"share"}, [](const HotPlace& p) { return shareCell(p.estimate); }},
        {{"kernel_share", "Of kernel", Style::Percent,
          "The share of the kernel's samples, and by how many points it can be off, at 95% confidence."},
         [](const HotPlace& p) { return p.estimate.ofFunction; }},
        {{"margin", "±", Style::Percent, "", marginInText}, [](const HotPlace& p) { return p.estimate.margin; }}};
    fields.insert(fields.end(), more.begin(), more.end());
    return fields;
}

Field<HotPlace> kernelField()
{
    return {{"short_name", "Kernel", Style::Kernel},
            [](const Run& run, const HotPlace& p) { return run[p.listing->function.names.shortName]; }};
}

/// Disassembling is most of a report's time, and --top needs little of it.
std::vector<const HotFunction*> functionsOfTopInstructions(std::span<const HotFunction* const> chosen,
                                                           std::optional<std::size_t> top)
{
    std::vector<std::pair<std::pair<double, std::uint64_t>, const HotFunction*>> ranked;
    for (const HotFunction* function : chosen) {
        for (const PcProfile& pc : function->profile.pcs)
            ranked.push_back(
                {{estimate(*function, pc.stalls.samples).timeNs.value_or(0), pc.stalls.samples}, function});
    }
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
    std::set<const HotFunction*> functions;
    for (std::size_t i = 0; i < std::min(ranked.size(), top.value_or(SIZE_MAX)); ++i)
        functions.insert(ranked[i].second);
    return {functions.begin(), functions.end()};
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

std::vector<KernelId> ReportContext::chosenKernels()
{
    std::vector<KernelId> kernels;
    for (const HotFunction* function : samples().chosen)
        kernels.insert(kernels.end(), function->profile.kernels.begin(), function->profile.kernels.end());
    return kernels;
}

SampledFunctions& ReportContext::samples()
{
    if (!knownSamples) {
        knownSamples = std::make_shared<SampledFunctions>();
        knownSamples->all = hotspots(run);
        knownSamples->chosen = functionsMatching(run, knownSamples->all, options.kernel);
    }
    return *knownSamples;
}

const Fields<const HotFunction*>& stallFields()
{
    using Hot = const HotFunction*;
    static const Fields<Hot> fields{
        {{"function"}, [](const Run& run, Hot f) { return run[f->names.name]; }},
        {{"kernel_ids"}, [](Hot f) { return idList(f->profile.kernels); }},
        {{"time_ns", "Time", Style::Duration}, [](Hot f) { return timeCell(estimate(*f, f->samples())); }},
        {{"share", "Share", Style::Share, "Of the time of all kernels."},
         [](Hot f) { return shareCell(estimate(*f, f->samples())); }},
        {{"samples", "Samples", Style::Count}, &HotFunction::samples},
        {{"not_issued", "Not issued", Style::Count,
          "The part of the samples in which the scheduler issued nothing at all: stalls that no other warp hid."},
         [](Hot f) { return f->profile.stalls.notIssued; }},
        {{"margin", "±", Style::Percent}, [](Hot f) { return estimate(*f, f->samples() / 2).margin; }},
        {{"stalls", "Stalls", Style::Text, stallsHelp},
         [](const Run& run, Hot f) { return stallCells(run, f->profile.stalls); }},
        {{"not_issued_stalls"},
         [](const Run& run, Hot f) { return stallCells(run, f->profile.stalls, &StallCounts::Count::notIssued); }},
        {{"short_name", "Kernel", Style::Kernel}, [](const Run& run, Hot f) { return run[f->names.shortName]; }}};
    return fields;
}

Table stallsTable(ReportContext& context)
{
    std::vector<const HotFunction*> functions = context.samples().chosen;
    std::erase_if(functions, [](const HotFunction* function) { return function->samples() == 0; });
    Table table = tabulate("Stalls by kernel", stallFields(), context.run, functions, context.options.top);
    functions.resize(table.rows.size());
    if (std::ranges::any_of(functions, [](const HotFunction* f) { return f->samples() < enoughSamples; }))
        table.note = "Where ± is over 5%, the samples are too few to rely on: run longer, or lower --sampling-period.";
    return table;
}

const Fields<HotPlace>& lineFields()
{
    static const Fields<HotPlace> fields = [] {
        Fields<HotPlace> all = placeFields(
            "Caused", true,
            {{{"caused_samples"}, [](const HotPlace& p) { return lineOf(p).cost.caused.samples; }},
             {{"caused_not_issued"}, [](const HotPlace& p) { return lineOf(p).cost.caused.notIssued; }},
             {{"caused_stalls", "Stalls", Style::Text, stallsHelp},
              [](const Run& run, const HotPlace& p) { return stallCells(run, lineOf(p).cost.caused); }},
             {{"samples"}, [](const HotPlace& p) { return lineOf(p).cost.waits.samples; }},
             {{"not_issued"}, [](const HotPlace& p) { return lineOf(p).cost.waits.notIssued; }},
             {{"stalls"}, [](const Run& run, const HotPlace& p) { return stallCells(run, lineOf(p).cost.waits); }},
             {{"spills"},
              [](const HotPlace& p) { return p.listing->code->hasSass() ? Cell(lineOf(p).spills) : Cell(); }},
             kernelField(),
             {{"place", "Line"}, [](const HotPlace& p) { return p.listing->place(LineId(p.index)); }},
             {{"source", "Source"},
              [](const HotPlace& p) { return textOrNull(std::string(trim(p.listing->sourceText(LineId(p.index))))); }},
             {{"source_changed"}, [](const HotPlace& p) {
                  const ListedFile& file = p.listing->files[lineOf(p).file];
                  return file.source ? Cell(static_cast<bool>(file.source->changedSinceBuild)) : Cell();
              }}});
        all.insert(all.begin() + 2,
                   {{{"file"}, [](const HotPlace& p) { return fileCell(*p.listing, LineId(p.index)); }},
                    {{"line"}, [](const HotPlace& p) { return lineCell(*p.listing, LineId(p.index)); }}});
        addCountFields(all, [](const HotPlace& p) { return countsIn(*p.listing, lineOf(p).cost); });
        return all;
    }();
    return fields;
}

Table linesTable(ReportContext& context)
{
    SampledFunctions& samples = context.samples();
    const std::vector<HotPlace> places = hotLines(context.run, samples.chosen, Side::Caused, samples.library);
    Table table =
        tabulate("Hotspots by line, blamed on their cause", lineFields(), context.run, places, context.options.top);
    if (places.empty() && samples.all.samples > 0)
        table.note = context.run.cubins.empty()
                         ? "The recording holds no code, so it has no lines."
                         : "No sampled kernel has readable line info. Compile your own with -lineinfo.";
    for (const HotPlace& place : std::span(places).first(table.rows.size())) {
        if (!place.listing->code->hasSass())
            addNote(table, "Without SASS, a stall counts for the line that waits.");
        if (const ListedFile& file = place.listing->files[lineOf(place).file]; file.source && sourceNote(file))
            addNote(table, sourceNote(file)->message);
    }
    return table;
}

const Fields<HotPlace>& instructionFields()
{
    static const Fields<HotPlace> fields = [] {
        Fields<HotPlace> all = placeFields(
            "Time", false,
            {{{"samples", "Samples", Style::Count},
              [](const HotPlace& p) { return instructionOf(p).cost.waits.samples; }},
             {{"not_issued"}, [](const HotPlace& p) { return instructionOf(p).cost.waits.notIssued; }},
             {{"stalls", "Stalls", Style::Text, stallsHelp},
              [](const Run& run, const HotPlace& p) { return stallCells(run, instructionOf(p).cost.waits); }},
             {{"caused_samples"},
              [](const HotPlace& p) {
                  return p.listing->code->hasSass() ? integer(instructionOf(p).cost.caused.samples) : Cell();
              }},
             kernelField(),
             {{"pc_offset", "PC", Style::Hex}, [](const HotPlace& p) { return instructionOf(p).offset; }},
             {{"cause_pc_offset", "Waits for", Style::Hex},
              ofCause([](const Listing&, const ListedInstruction& cause) { return integer(cause.offset); })},
             {{"cause_file"},
              ofCause([](const Listing& in, const ListedInstruction& cause) { return fileCell(in, cause.line); })},
             {{"cause_line"},
              ofCause([](const Listing& in, const ListedInstruction& cause) { return lineCell(in, cause.line); })},
             {{"file"}, [](const HotPlace& p) { return fileCell(*p.listing, instructionOf(p).line); }},
             {{"line", "Line"}, [](const HotPlace& p) { return lineCell(*p.listing, instructionOf(p).line); }},
             {{"inline_chain"}, [](const HotPlace& p) { return chainCell(*p.listing, p.index); }},
             {{"sass", "Instruction"},
              [](const HotPlace& p) { return textOrNull(std::string(p.listing->sass(p.index))); }}});
        addCountFields(all, [](const HotPlace& p) { return countsIn(*p.listing, instructionOf(p).cost); });
        return all;
    }();
    return fields;
}

Table instructionsTable(ReportContext& context)
{
    const Run& run = context.run;
    SampledFunctions& samples = context.samples();
    const std::optional<std::size_t> top = context.options.top;
    std::vector<HotPlace> places =
        hotInstructions(run, functionsOfTopInstructions(samples.chosen, top), Side::Waits, samples.library);
    std::erase_if(places, [](const HotPlace& place) { return place.estimate.samples == 0; });
    Table table = tabulate("Hotspots by instruction, where warps wait", instructionFields(), run, places, top);
    std::size_t sampled = 0;
    for (const HotFunction* function : samples.chosen)
        sampled += function->profile.pcs.size();
    table.omittedRows = top ? sampled - table.rows.size() : 0;
    for (const NoticeRecord& note : sampleNotes(run, samples.all))
        addNote(table, note.message);
    for (const HotPlace& place : std::span(places).first(table.rows.size())) {
        if (const auto note = sassNote(run, *place.listing->code))
            addNote(table, note->message);
    }
    return table;
}

} // namespace wg
