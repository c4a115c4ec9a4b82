#include "core/advice/advice.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/sections.h"
#include "core/tables/text_layout.h"

#include <fmt/core.h>

namespace wg {
namespace {

std::string findingText(const Advice& advice, const Finding& finding, std::size_t rank)
{
    std::string text =
        fmt::format("{}  {}. {} [{}]\n", rank > 1 ? "\n" : "", rank, printable(finding.title), finding.rule);
    const std::string overlap = describeOverlap(finding);
    text += labelledLine("   Saves", describeSaving(advice, finding) + (overlap.empty() ? "" : ". " + overlap));
    if (!finding.file.empty())
        text += labelledLine("   Where", fmt::format("{}:{}", finding.file, finding.line));
    text += labelledLine("   Why", finding.evidence) + labelledLine("   Fix", finding.fix);
    return finding.toConfirm.empty() ? text : text + labelledLine("   Check", finding.toConfirm);
}

std::string closingText(const Advice& advice)
{
    std::string text;
    if (!advice.minor.empty() && advice.minor[0].isForLater)
        text += labelledLine("Later", advice.minor[0].title + ". " + describeOverlap(advice.minor[0]));
    if (!advice.minor.empty())
        text += labelledLine("Folded", formatCounted(advice.minor.size(), "finding") + " worth under 1% for now.");
    for (const std::string& limit : advice.limits)
        text += labelledLine("Note", limit);
    return text;
}

} // namespace

Table adviceSection(const Run& run, const Advice& advice, const ReportOptions& options)
{
    Table table{.title = "Advice",
                .columns = {{"rule"},
                            {"kernel"},
                            {"kernel_ids"},
                            {"title"},
                            {"evidence"},
                            {"fix"},
                            {"saving_ns"},
                            {"saving_share"},
                            {"file"},
                            {"line"},
                            {"begin_ns"},
                            {"end_ns"},
                            {"steady_share"},
                            {"alone_ns"},
                            {"to_confirm"}}};
    std::vector<Finding> findings = advice.findings;
    keepTop(findings, options, table);
    std::string text;
    for (const Finding& finding : findings) {
        table.rows.push_back(
            {finding.rule, finding.kernels.empty() ? Cell() : run[run[finding.kernels[0]].name],
             idList(finding.kernels), finding.title, finding.evidence, finding.fix,
             finding.savingNs ? *finding.savingNs : Cell(), finding.savingNs ? finding.savingShare : Cell(),
             textOrNull(finding.file), finding.line != 0 ? integer(finding.line) : Cell(),
             finding.range ? finding.range->begin : Cell(), finding.range ? finding.range->end : Cell(),
             finding.savingNs ? finding.steadyShare : Cell(), finding.savingNs ? finding.aloneNs : Cell(),
             textOrNull(finding.toConfirm)});
        text += findingText(advice, finding, table.rows.size());
    }
    if (!advice.verdict.empty())
        text = labelledLine("Verdict", advice.verdict);
    const std::string closing = closingText(advice);
    table.text = closing.empty() ? text : text + '\n' + closing;
    return table;
}

Table stepsSection(const Run&, const Advice& advice, const ReportOptions&)
{
    const bool judged = advice.steadyNs > 0;
    Table table{.title = "Steps",
                .columns = {{"steps"}, {"step_ns"}, {"steady_ns"}, {"run_ns"}, {"tracing_ns"}, {"verdict"}},
                .rows = {{integer(advice.steps), advice.steps > 0 ? integer(advice.stepNs()) : Cell(),
                          judged ? advice.steadyNs : Cell(), advice.runNs, judged ? advice.tracingNs : Cell(),
                          textOrNull(advice.verdict)}},
                .single = true};
    table.text = labelledLine("Run", judged ? describeRun(advice) : advice.verdict);
    return table;
}

Table classesSection(const Run& run, const Advice& advice, const ReportOptions& options)
{
    Table table{.title = "What limits each kernel",
                .columns = {{"kernel_id", "Id"},
                            {"share", "Share", Style::Percent},
                            {"compute", "Compute", Style::Percent},
                            {"memory", "Memory", Style::Percent},
                            {"class", "Class"},
                            {"source", "From"},
                            {"short_name", "Kernel"},
                            {"kernel"}}};
    std::vector<KernelVerdict> kernels = advice.kernels;
    keepTop(kernels, options, table);
    for (const KernelVerdict& each : kernels)
        table.rows.push_back({integer(each.kernel.index()), each.share, each.compute, each.memory,
                              std::string(className(each.kind)),
                              std::string(each.fromCounters ? "counters" : "samples"), run[run[each.kernel].shortName],
                              run[run[each.kernel].name]});
    if (kernels.empty())
        table.note = "No kernel has counters, or PC samples with its code.";
    return table;
}

} // namespace wg
