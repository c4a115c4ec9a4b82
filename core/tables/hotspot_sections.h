#pragma once

#include "core/analysis/hotspots/hot_places.h"
#include "core/tables/sections.h"

namespace wg {

/// What the sections on PC samples share, so that nothing is summed or disassembled twice.
class HotspotReport {
public:
    HotspotReport(const Run& run, const ReportOptions& options);
    HotspotReport(const HotspotReport&) = delete;
    HotspotReport& operator=(const HotspotReport&) = delete;

    /// Fails if --kernel matches nothing.
    Status check() const;

    Table stalls();
    Table lines();
    Table instructions();
    Table listing();

private:
    std::vector<const HotFunction*> functionsOfTopInstructions() const;

    const Run& m_run;
    const ReportOptions& m_options;
    Hotspots m_hotspots;
    std::vector<const HotFunction*> m_chosen;
    CodeLibrary m_library;
};

NamedCounts stallCells(const Run& run, const StallCounts& stalls,
                       std::uint64_t StallCounts::Count::* field = &StallCounts::Count::samples);
Cell fileCell(const Listing& listing, LineId line);
Cell lineCell(const Listing& listing, LineId line);

} // namespace wg
