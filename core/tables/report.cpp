#include "core/tables/report.h"

#include "core/base/text.h"
#include "core/tables/advice_tables.h"
#include "core/tables/count_tables.h"
#include "core/tables/event_tables.h"
#include "core/tables/hotspot_tables.h"
#include "core/tables/kernel_tables.h"
#include "core/tables/memory_tables.h"
#include "core/tables/metric_tables.h"
#include "core/tables/operator_tables.h"
#include "core/tables/parallel_tables.h"
#include "core/tables/rank_tables.h"
#include "core/tables/run_tables.h"
#include "core/tables/step_tables.h"
#include "core/tables/text_layout.h"

#include <future>

namespace wg {
namespace {

struct Section {
    std::string_view name;
    Table (*build)(ReportContext&);
    bool isOnSecondThread = false; ///< In a large run, such sections take as long as all the others.
};

constexpr bool onSecondThread = true;

// Every table of the report is registered here, and nowhere else.
constexpr auto sections = std::to_array<Section>({
    {"summary", summaryTable},
    {"notices", noticesTable},
    {"load", loadTable},
    {"ranks", ranksTable, onSecondThread},
    {"straggler", stragglerTable, onSecondThread},
    {"progress", progressTable, onSecondThread},
    {"collectives", collectivesTable, onSecondThread},
    {"mpi", mpiTable, onSecondThread},
    {"openmp", openMpTable, onSecondThread},
    {"cpu", cpuTable},
    {"kernel_totals", kernelTotalsTable},
    {"kernels", kernelsTable},
    {"calls", callsTable, onSecondThread},
    {"ranges", rangesTable, onSecondThread},
    {"copies", copiesTable},
    {"operators", operatorsTable},
    {"modules", modulesTable},
    {"flops", flopsTable},
    {"memory", memoryTable},
    {"memory_owners", memoryOwnersTable},
    {"allocations", allocationsTable},
    {"stalls", stallsTable},
    {"lines", linesTable},
    {"hotspots", instructionsTable},
    {"listing", listingTable},
    {"accesses", accessesTable},
    {"loops", loopsTable},
    {"opcodes", opcodesTable},
    {"metrics", metricsTable},
    {"replays", replaysTable},
    {"roofline", rooflineTable},
    {"tensor_kernels", tensorKernelsTable},
    {"classes", classesTable},
    {"steps", stepsTable},
    {"step_levels", stepLevelsTable},
    {"step_list", stepListTable},
    {"critical_path", criticalPathTable},
    {"what_if", whatIfTable},
    {"advice", adviceTable},
});

const Section* sectionNamed(std::string_view name)
{
    const auto section = std::ranges::find(sections, name, &Section::name);
    return section != sections.end() ? &*section : nullptr;
}

struct Choice {
    std::string name;
    std::optional<std::size_t> top;
};

constexpr std::size_t textRows = 10;

/// There can be millions of steps or allocations. Asking for their section by name gives them all.
constexpr std::size_t mostUnaskedRows = 10'000;

/// About two screens: the step, what to fix, and the first rows of what most often matters.
std::vector<Choice> shortReport(const Run& run, const ReportOptions& options)
{
    std::vector<Choice> chosen{{"steps"},     {"what_if"},   {"advice", 3},       {"notices"},        {"progress", 8},
                               {"summary"},   {"straggler"}, {"ranks", 8},        {"collectives", 5}, {"mpi", 5},
                               {"openmp", 5}, {"cpu", 5},    {"critical_path", 5}};
    const bool showsOperators = hasOperators(run) && options.kernel.empty();
    chosen.push_back({"kernel_totals", showsOperators ? 5 : 8});
    if (showsOperators)
        chosen.push_back({"operators", 5});
    if (!run.memory.empty() && options.kernel.empty())
        chosen.push_back({"memory", 1});
    if (!options.kernel.empty())
        chosen.insert(chosen.end(), {{"stalls", textRows}, {"lines", textRows}, {"hotspots", textRows}, {"listing"}});
    else if (!run.sampleIntervals.empty())
        chosen.push_back({"lines", 3});
    if (!run.countedFunctions.empty())
        chosen.push_back({"accesses", options.kernel.empty() ? 3 : textRows});
    if (!run.countedFunctions.empty() && !options.kernel.empty())
        chosen.insert(chosen.end(), {{"loops", textRows}, {"opcodes", textRows}});
    if (!run.measurements.empty())
        chosen.push_back({"classes", 5});
    return chosen;
}

/// A listing is long, so it comes only by name or with --kernel. To a reader, "hotspots" means all of its tables,
/// "memory" its owners, and "ranks" the straggler too. As text, "replays" repeats "metrics", so it too comes only by
/// name.
std::vector<Choice> chooseSections(const Run& run, const std::vector<std::string>& names, const ReportOptions& options)
{
    if (names.empty() && options.forText)
        return shortReport(run, options);
    const bool all = names.empty() || std::ranges::find(names, "all") != names.end();
    const auto isNamed = [&](const std::string& name) { return std::ranges::find(names, name) != names.end(); };
    std::vector<Choice> chosen;
    const auto add = [&](const std::string& name) {
        const bool isCapped = (name == "step_list" || name == "allocations") && !isNamed(name);
        chosen.push_back({name, options.forText ? textRows : isCapped ? std::optional(mostUnaskedRows) : std::nullopt});
    };
    for (const std::string& name : all ? sectionNames() : std::vector<std::string>()) {
        if ((name != "listing" || !options.kernel.empty()) && (name != "replays" || !options.forText))
            add(name);
    }
    for (const std::string& name : names) {
        if (name == "hotspots" && options.forText) {
            add("stalls");
            add("lines");
        }
        if (name != "all")
            add(name);
        if (name == "memory" && options.forText)
            add("memory_owners");
        if (name == "ranks" && options.forText)
            add("straggler");
        if (name == "hotspots" && !options.kernel.empty())
            add("listing");
    }
    return chosen;
}

Table moreTable(const Run& run)
{
    std::string named = "kernels, calls, ranges, copies, step_list, load";
    named += hasOperators(run) ? ", modules, flops" : "";
    named += run.memory.empty() ? "" : ", memory_owners";
    named += run.sampleIntervals.empty() ? "" : ", hotspots";
    named += run.countedFunctions.empty() ? "" : ", loops, opcodes";
    named += run.asked("counters") || run.asked("throughput") ? ", metrics" : "";
    return {.title = "More", .text = labelledLine("Tables", "--section all, or any of " + named)};
}

} // namespace

std::vector<std::string> sectionNames()
{
    std::vector<std::string> names;
    names.reserve(sections.size());
    for (const Section& section : sections)
        names.emplace_back(section.name);
    return names;
}

Result<std::vector<Table>> buildReport(const Run& run, const std::vector<std::string>& names,
                                       const ReportOptions& options)
{
    WG_TRY(check(run, options.steps));
    WG_TRY(checkRuleIds(options.ignoredRules));
    ReportContext context{run, Model::of(run, options.steps), options};
    context.options.isShort = names.empty() && options.forText;
    if (!options.speedUps.empty())
        WG_TRY(predict(context.model, options.speedUps));
    if (!options.kernel.empty() && context.samples().chosen.empty())
        return Error{"no kernel matches \"" + options.kernel + "\"; see --section kernels"};

    std::vector<Choice> chosen;
    for (const Choice& choice : chooseSections(run, names, options)) {
        if (!sectionNamed(choice.name))
            return Error{"there is no section \"" + choice.name + "\"; choose from " + join(sectionNames(), ", ")};
        if (std::ranges::find(chosen, choice.name, &Choice::name) == chosen.end())
            chosen.push_back(choice);
    }
    std::vector<Table> tables(chosen.size());
    const auto build = [&](ReportContext its, bool isSecondThread) {
        for (std::size_t i = 0; i < chosen.size(); ++i) {
            const Section& section = *sectionNamed(chosen[i].name);
            if (section.isOnSecondThread != isSecondThread)
                continue;
            its.options.top = options.top ? options.top : chosen[i].top;
            tables[i] = section.build(its);
            tables[i].name = chosen[i].name;
        }
    };
    auto others = std::async(std::launch::async, build, ReportContext{run, context.model, options}, true);
    build(context, false);
    others.get();
    if (names.empty() && options.forText)
        tables.push_back(moreTable(run));
    return tables;
}

} // namespace wg
