#include "app/cli/commands.h"
#include "app/cli/open_run.h"
#include "core/compare/conditions.h"
#include "core/compare/wording.h"
#include "core/export/comparison_report.h"

#include <fmt/format.h>

#include <cmath>

namespace wg::cli {
namespace {

constexpr int regressionFound = 1;
constexpr std::size_t defaultRows = 20;

Result<BothSides<std::vector<std::string>>> pathsOf(const CompareArguments& a)
{
    const bool named = !a.base.empty() || !a.next.empty();
    if (named ? a.base.empty() || a.next.empty() || !a.files.empty() : a.files.size() != 2)
        return Error{"compare takes BASE NEW, or --base FILE... --new FILE..."};
    if (named)
        return BothSides<std::vector<std::string>>{a.base, a.next};
    return BothSides<std::vector<std::string>>{{a.files[0]}, {a.files[1]}};
}

Result<CompareOptions> optionsOf(const CompareArguments& a)
{
    if (a.failAbove && !(std::isfinite(*a.failAbove) && *a.failAbove >= 0))
        return Error{"--fail-above takes a percentage of 0 or more"};
    CompareOptions options{.steps = stepChoiceOf(a.steps)};
    if (a.smallestEffect) {
        if (!(std::isfinite(*a.smallestEffect) && *a.smallestEffect > 0))
            return Error{"--smallest-effect takes a percentage above 0"};
        options.smallestEffect = *a.smallestEffect / 100;
    }
    for (const std::string& pair : a.pairs) {
        const std::size_t equals = pair.find('=');
        if (equals == std::string::npos)
            return Error{"--pair takes OLD=NEW, not \"" + pair + '"'};
        options.pairs.push_back({pair.substr(0, equals), pair.substr(equals + 1)});
    }
    return options;
}

/// The reason goes to standard error, where a CI log shows it even if the report goes to a file.
int gate(const Comparison& comparison, const BothSides<Recordings>& runs, const CompareArguments& a)
{
    const auto fails = [&](const std::string& what, const Change& change) {
        const bool found = isRegression(change, *a.failAbove / 100);
        if (found)
            say(fmt::format("{} is slower by more than {:g}%: {} ({})", what, *a.failAbove, formatRatio(*change.ratio),
                            formatInterval(*change.interval)));
        return found;
    };
    // A gate that passes because the recording failed would hide every regression.
    for (std::size_t side = 0; side < 2; ++side) {
        for (const RunPtr& run : runs[side]) {
            if (run->kernels.empty())
                return fail({fmt::format("--fail-above cannot judge: a {} recording has no kernels", sideName(side))});
            if (std::ranges::find(run->notices, "file-skipped", &NoticeRecord::code) != run->notices.end())
                return fail(
                    {fmt::format("--fail-above cannot judge: a file of the {} job is left out", sideName(side))});
        }
    }
    if (a.failOn != "kernels" && fails("the run", comparison.change))
        return regressionFound;
    // A kernel often slows down because it took over work, or now overlaps with some.
    const bool kernelsCount = a.failOn.empty() ? comparison.change.verdict != Verdict::Faster : a.failOn == "kernels";
    for (const ComparedKernel& kernel : comparison.kernels) {
        if (kernelsCount && fails(labelOf(kernel), kernel.change))
            return regressionFound;
    }
    if (comparison.change.verdict == Verdict::Inconclusive)
        say("the comparison is inconclusive, which does not fail --fail-above");
    return 0;
}

} // namespace

int runCompare(const CompareArguments& arguments)
{
    const auto paths = pathsOf(arguments);
    const auto options = optionsOf(arguments);
    if (!paths || !options)
        return fail(paths ? options.error() : paths.error());
    BothSides<Recordings> runs;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const std::string& path : (*paths)[side]) {
            const auto run = openRun({path});
            if (!run)
                return fail(run.error());
            runs[side].push_back(*run);
        }
    }
    const auto comparison = compareRuns(runs, *options);
    if (!comparison)
        return fail(comparison.error());

    const bool json = arguments.format == "json";
    const ComparisonReport report(*comparison, json || arguments.top ? arguments.top : defaultRows);
    const auto write = json                         ? writeComparisonJson
                       : arguments.format == "text" ? writeComparisonText
                                                    : writeComparisonMarkdown;
    const int status = print(write(report));
    return status == 0 && arguments.failAbove ? gate(*comparison, runs, arguments) : status;
}

} // namespace wg::cli
