#include "app/cli/commands.h"
#include "app/cli/open_run.h"
#include "core/export/writers.h"
#include "core/tables/report.h"

namespace wg::cli {

int runReport(const ReportArguments& arguments)
{
    const auto range = parseTimeRange(arguments.range);
    if (!range)
        return fail(range.error());
    ReportOptions options{arguments.top, arguments.format == "text", arguments.kernel, stepChoiceOf(arguments.steps)};
    options.allFindings = arguments.allFindings;
    options.ignoredRules = arguments.ignoredRules;
    for (const std::string& text : arguments.whatIfs) {
        const Result<SpeedUp> speedUp = parseSpeedUp(text);
        if (!speedUp)
            return fail(speedUp.error());
        options.speedUps.push_back(*speedUp);
    }
    const auto run = openRun(arguments.files, {.range = *range});
    if (!run)
        return fail(run.error());

    // A CSV file is one table, so without a choice it is the main one.
    const bool csv = arguments.format == "csv";
    std::vector<std::string> sections = arguments.sections;
    if (csv && sections.empty())
        sections = {options.speedUps.empty() ? "kernels" : "what_if"};
    else if (!sections.empty() && !options.speedUps.empty() && !csv)
        sections.emplace_back("what_if");
    const auto tables = buildReport(**run, sections, options);
    if (!tables)
        return fail(tables.error());
    if (!sections.empty() && std::ranges::find(*tables, "notices", &Table::name) == tables->end())
        warnAboutFiles((*run)->notices, true);
    if (csv)
        return print(writeCsv(*tables));
    return print(options.forText ? writeText(*tables) : writeJson(*tables));
}

} // namespace wg::cli
