#pragma once

#include "core/analysis/hotspots/instruction_counts.h"
#include "core/tables/fields.h"
#include "core/tables/report_context.h"

// The counts of instructions in one launch.

namespace wg {

/// Appends the six counts. `countsOf` gives null for a row whose function has none.
template <class Row>
void addCountFields(Fields<Row>& fields, auto countsOf, bool inText = false)
{
    const auto add = [&](const char* key, const char* title, const char* help,
                         std::uint64_t InstructionCounts::* count) {
        fields.push_back({{key, title, Style::Count, help, inText}, [countsOf, count](const Row& row) {
                              const InstructionCounts* counts = countsOf(row);
                              return counts ? integer(counts->*count) : Cell();
                          }});
    };
    add("executed", "Executed", "Instructions executed in one launch, counted once for a warp.",
        &InstructionCounts::executed);
    add("threads_executed", "", "", &InstructionCounts::threadsExecuted);
    add("sectors", "Sectors", "The 32-byte sectors of global memory that were touched in one launch.",
        &InstructionCounts::sectors);
    add("ideal_sectors", "Ideal", "The fewest sectors that could hold what the threads asked for.",
        &InstructionCounts::idealSectors);
    add("wavefronts", "Wavefronts", "Passes through shared memory in one launch.", &InstructionCounts::wavefronts);
    add("ideal_wavefronts", "Ideal", "The wavefronts that it would take without bank conflicts.",
        &InstructionCounts::idealWavefronts);
}

inline const InstructionCounts* countsIn(const Listing& listing, const Cost& cost)
{
    return listing.function.counts ? &cost.counts : nullptr;
}

/// For the places of wastefulAccesses().
const Fields<HotPlace>& accessFields();
Table accessesTable(ReportContext& context);

const Fields<LoopCost>& loopFields();
Table loopsTable(ReportContext& context);

const Fields<OpcodeCount>& opcodeFields();
Table opcodesTable(ReportContext& context);

} // namespace wg
