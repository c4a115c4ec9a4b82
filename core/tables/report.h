#pragma once

#include "core/model/what_if.h"
#include "core/tables/table.h"

namespace wg {

struct ReportOptions {
    std::optional<std::size_t> top; ///< The most rows of a ranked list.
    bool forText = false;           ///< Fill in the parts that only the text report has.
    std::string kernel; ///< A part of a name, or a kernel's id. Narrows hotspots and advice, and adds a listing.
    StepChoice steps;
    std::vector<SpeedUp> speedUps;
    bool allFindings = false; ///< The folded ones too.
    std::vector<std::string> ignoredRules;
    bool isShort = false; ///< The short text report, which has only the first finding's example. buildReport() sets it.
};

/// The names of all sections, in the order of a full report.
std::vector<std::string> sectionNames();

/// The named sections. With no names it gives all of them, or as text a short report. The name "all" gives all.
Result<std::vector<Table>> buildReport(const Run& run, const std::vector<std::string>& names,
                                       const ReportOptions& options);

} // namespace wg
