#include "app/cli/commands.h"
#include "app/cli/open_run.h"
#include "core/export/writers.h"
#include "core/tables/sections.h"

namespace wg::cli {
namespace {

constexpr std::size_t defaultTextRows = 10;

} // namespace

int runReport(const ReportArguments& arguments)
{
    const auto range = parseTimeRange(arguments.range);
    if (!range)
        return fail(range.error());
    const auto run = openRun(arguments.files, {.range = *range});
    if (!run)
        return fail(run.error());

    ReportOptions options{arguments.top, arguments.format == "text", arguments.kernel};
    if (options.forText && !options.top)
        options.top = defaultTextRows;
    // A CSV file is one table, so without a choice it is the main one.
    const bool csv = arguments.format == "csv";
    const auto tables = buildReport(
        **run, csv && arguments.sections.empty() ? std::vector<std::string>{"kernels"} : arguments.sections, options);
    if (!tables)
        return fail(tables.error());
    if (csv)
        return print(writeCsv(*tables));
    return print(options.forText ? writeText(*tables) : writeJson(*tables));
}

} // namespace wg::cli
