#pragma once

#include "core/base/result.h"
#include "core/store/run.h"
#include "core/tables/table.h"

namespace wg {

struct ReportOptions {
    std::optional<std::size_t> top; ///< The most rows of a ranked list.
    bool forText = false;           ///< Fill in the parts that only the text report has.
    std::string kernel;             ///< A part of a name, or a kernel's id. Narrows the hotspots, and adds a listing.
};

/// The names of all sections, in the order of a full report.
std::vector<std::string> sectionNames();

/// The named sections, or with no names all of them.
Result<std::vector<Table>> buildReport(const Run& run, const std::vector<std::string>& names,
                                       const ReportOptions& options);

/// Cuts a ranked list to --top, and notes in the table how much was cut.
template <class List>
void keepTop(List& list, const ReportOptions& options, Table& table)
{
    if (options.top && list.size() > *options.top) {
        table.omittedRows = list.size() - *options.top;
        list.erase(list.begin() + static_cast<std::ptrdiff_t>(*options.top), list.end());
    }
}

Table summarySection(const Run& run, const ReportOptions& options);
Table noticesSection(const Run& run, const ReportOptions& options);
Table kernelsSection(const Run& run, const ReportOptions& options);
Table metricsSection(const Run& run, const ReportOptions& options);
Table replaysSection(const Run& run, const ReportOptions& options);
Table loadSection(const Run& run, const ReportOptions& options);

struct Advice;
Table adviceSection(const Run& run, const Advice& advice, const ReportOptions& options);
Table stepsSection(const Run& run, const Advice& advice, const ReportOptions& options);
Table classesSection(const Run& run, const Advice& advice, const ReportOptions& options);

} // namespace wg
