#include "core/tables/count_tables.h"

#include "core/tables/hotspot_tables.h"

#include <set>

namespace wg {
namespace {

/// What each of these tables begins with.
template <class Row>
Fields<Row> withKernel(const Fields<Row>& more)
{
    Fields<Row> fields{
        {{"function"}, [](const Run& run, const Row& row) { return run[row.listing->function.names.name]; }},
        {{"kernel_ids"}, [](const Row& row) { return IdList{row.listing->function.counts->kernel.index()}; }},
        {{"short_name", "Kernel", Style::Kernel},
         [](const Run& run, const Row& row) { return run[row.listing->function.names.shortName]; }}};
    fields.insert(fields.end(), more.begin(), more.end());
    return fields;
}

template <class Row>
Table ofEachListing(ReportContext& context, const char* title, const Fields<Row>& fields, auto rowsOf)
{
    SampledFunctions& samples = context.samples();
    std::vector<Row> rows;
    for (const ListingPtr& listing : countedListings(context.run, samples.chosen, samples.library))
        std::ranges::move(rowsOf(listing), std::back_inserter(rows));
    return tabulate(title, fields, context.run, rows, context.options.top);
}

/// A loop is known by the line of its branch back, which is that of its `for` or `while`.
LineId loopLine(const LoopCost& loop)
{
    return loop.listing->instructions[loop.loop.last].line;
}

} // namespace

const Fields<HotPlace>& accessFields()
{
    static const Fields<HotPlace> fields = [] {
        Fields<HotPlace> all = withKernel<HotPlace>(
            {{{"pc_offset", "PC", Style::Hex}, [](const HotPlace& p) { return instructionOf(p).offset; }},
             {{"file"}, [](const HotPlace& p) { return fileCell(*p.listing, instructionOf(p).line); }},
             {{"line"}, [](const HotPlace& p) { return lineCell(*p.listing, instructionOf(p).line); }},
             {{"place", "Line"}, [](const HotPlace& p) { return textOrNull(p.listing->place(instructionOf(p).line)); }},
             {{"sass"}, [](const HotPlace& p) { return textOrNull(std::string(p.listing->sass(p.index))); }},
             {{"excess", "Excess", Style::Count, "The sectors and wavefronts over the ideal, in one launch."},
              [](const HotPlace& p) {
                  return instructionOf(p).cost.counts.excessSectors() + instructionOf(p).cost.counts.excessWavefronts();
              }},
             {{"waste", "Each execution", Style::Text, "What one warp uses, and what would do.", false},
              [](const HotPlace& p) { return wasteInBrief(*p.listing, p.index); }},
             {{"message", "Access"}, [](const HotPlace& p) { return describeWaste(*p.listing, p.index); }}});
        addCountFields(all, [](const HotPlace& p) { return &instructionOf(p).cost.counts; });
        return all;
    }();
    return fields;
}

Table accessesTable(ReportContext& context)
{
    // Unrolling repeats an access many times, and a reader needs it once.
    const auto accessesOf = [&](const ListingPtr& listing) {
        std::vector<HotPlace> places = wastefulAccesses(listing);
        std::set<std::pair<LineId, std::string>> seen;
        std::erase_if(places, [&](const HotPlace& place) {
            return context.options.forText &&
                   !seen.emplace(instructionOf(place).line, describeWaste(*listing, place.index)).second;
        });
        return places;
    };
    Table table = ofEachListing(context, "Uncoalesced accesses and bank conflicts", accessFields(), accessesOf);
    if (table.rows.empty() && context.run.asked("counters"))
        table.note = context.run.countedFunctions.empty() ? "No kernel's instructions were counted."
                                                          : "None in the kernels whose instructions were counted.";
    return table;
}

const Fields<LoopCost>& loopFields()
{
    static const Fields<LoopCost> fields = [] {
        Fields<LoopCost> all = withKernel<LoopCost>(
            {{{"pc_offset", "PC", Style::Hex},
              [](const LoopCost& l) { return l.listing->instructions[l.loop.head].offset; }},
             {{"last_pc_offset"}, [](const LoopCost& l) { return l.listing->instructions[l.loop.last].offset; }},
             {{"file"}, [](const LoopCost& l) { return fileCell(*l.listing, loopLine(l)); }},
             {{"line"}, [](const LoopCost& l) { return lineCell(*l.listing, loopLine(l)); }},
             {{"place", "Line"}, [](const LoopCost& l) { return textOrNull(l.listing->place(loopLine(l))); }},
             {{"kernel_share", "Of kernel", Style::Percent, "The share of the kernel's samples that were taken in it."},
              [](const LoopCost& l) {
                  const HotFunction& function = l.listing->function;
                  return function.samples() > 0 ? Cell(estimate(function, l.cost.waits.samples).ofFunction) : Cell();
              }},
             {{"stalls"}, [](const Run& run, const LoopCost& l) { return stallCells(run, l.cost.waits); }},
             {{"iterations", "Iterations", Style::Count, "Of all warps together in one launch, after unrolling."},
              &LoopCost::iterations}});
        addCountFields(all, [](const LoopCost& l) { return &l.cost.counts; }, true);
        return all;
    }();
    return fields;
}

Table loopsTable(ReportContext& context)
{
    return ofEachListing(context, "Loops", loopFields(), loopCosts);
}

const Fields<OpcodeCount>& opcodeFields()
{
    static const Fields<OpcodeCount> fields = withKernel<OpcodeCount>(
        {{{"opcode", "Opcode"}, &OpcodeCount::opcode},
         {{"share", "Share", Style::Share, "Of the kernel's executed instructions."}, &OpcodeCount::share},
         {{"executed", "Executed", Style::Count, "In one launch, counted once for a warp."},
          [](const OpcodeCount& o) { return o.counts.executed; }},
         {{"threads_executed"}, [](const OpcodeCount& o) { return o.counts.threadsExecuted; }},
         {{"meaning", "Meaning"},
          [](const OpcodeCount& o) { return textOrNull(std::string(opcodeFacts(o.opcode).meaning)); }}});
    return fields;
}

Table opcodesTable(ReportContext& context)
{
    return ofEachListing(context, "Opcode mix", opcodeFields(), opcodeMix);
}

} // namespace wg
