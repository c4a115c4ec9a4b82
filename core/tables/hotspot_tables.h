#pragma once

#include "core/analysis/hotspots/hot_places.h"
#include "core/tables/report_context.h"

namespace wg {

/// What the tables of PC samples share, so that nothing is summed or disassembled twice.
struct SampledFunctions {
    Hotspots all;
    std::vector<const HotFunction*> chosen; ///< Those that --kernel matches.
    CodeLibrary library;
};

const Fields<const HotFunction*>& stallFields();
Table stallsTable(ReportContext& context);

/// For the places of hotLines().
const Fields<HotPlace>& lineFields();
Table linesTable(ReportContext& context);

/// For the places of hotInstructions().
const Fields<HotPlace>& instructionFields();
Table instructionsTable(ReportContext& context);

Table listingTable(ReportContext& context);

NamedCounts stallCells(const Run& run, const StallCounts& stalls,
                       std::uint64_t StallCounts::Count::* field = &StallCounts::Count::samples);
Cell fileCell(const Listing& listing, LineId line);
Cell lineCell(const Listing& listing, LineId line);

} // namespace wg
