#include "core/analysis/sample_profile.h"
#include "core/report/sections.h"

namespace wg {

Table hotspotsSection(const Run& run, const ReportOptions& options)
{
    Table table{.title = "Hotspots",
                .columns = {{"function"},
                            {"kernel_ids"},
                            {"pc_offset", "PC", Style::Hex},
                            {"samples", "Samples", Style::Count},
                            {"stalls", "Stalls"},
                            {"file"},
                            {"line"},
                            {"sass"},
                            {"short_name", "Function"}}};
    const SampleProfile profile = sampleProfile(run);
    std::vector<std::pair<const FunctionProfile*, const PcProfile*>> ranked;
    for (const FunctionProfile& function : profile.functions) {
        for (const PcProfile& pc : function.pcs)
            ranked.emplace_back(&function, &pc);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto& a, const auto& b) { return a.second->stalls.samples > b.second->stalls.samples; });
    if (ranked.empty())
        table.note = "The run has no PC samples.";
    keepTop(ranked, options, table);
    for (const auto& [function, pc] : ranked) {
        NamedCounts stalls;
        for (const StallCounts::Count& count : pc->stalls.byReason)
            stalls.emplace_back(run[count.reason], count.samples);
        const Function& code = run[function->function];
        table.rows.push_back({run[code.name], idList(function->kernels), integer(pc->pcOffset),
                              integer(pc->stalls.samples), stalls, Cell(), Cell(), Cell(), run[code.shortName]});
    }
    return table;
}

} // namespace wg
