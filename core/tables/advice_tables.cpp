#include "core/tables/advice_tables.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/operator_tables.h"
#include "core/tables/text_layout.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// Code keeps its line breaks and its indentation.
std::string codeLines(std::string_view label, std::string_view code)
{
    std::string text;
    for (const std::string& line : split(code, '\n'))
        text += fmt::format("     {:<7}{}\n", text.empty() ? label : "", line);
    return text;
}

std::string findingText(const Advice& advice, const Finding& finding, std::size_t rank, bool withExample)
{
    std::string text =
        fmt::format("{}  {}. {} [{}]\n", rank > 1 ? "\n" : "", rank, printable(finding.title), finding.rule);
    std::string saving = describeSaving(advice, finding);
    for (const std::string& more : {finding.savingNs ? describeBasis(finding) : "", describeOverlap(finding)})
        saving += more.empty() ? "" : (saving.ends_with('.') ? " " : ". ") + more;
    text += labelledLine("   Saves", saving);
    if (!finding.file.empty())
        text += labelledLine("   Where", fmt::format("{}:{}", finding.file, finding.line));
    if (!finding.operation.empty())
        text += labelledLine("   From", finding.operation);
    text += labelledLine("   Why", finding.evidence) + labelledLine("   Fix", finding.fix);
    if (finding.changesResults)
        text += labelledLine("   Mind", "This fix changes numerical results. " + finding.alternative);
    if (withExample)
        text += codeLines("Before", finding.before) + codeLines("After", finding.after);
    if (!finding.instead.empty())
        text += labelledLine("   Or", finding.instead);
    return finding.toConfirm.empty() ? text : text + labelledLine("   Check", finding.toConfirm);
}

std::string closingText(const Advice& advice, bool showsAll)
{
    std::string text;
    if (!showsAll && !advice.minor.empty() && advice.minor[0].isForLater)
        text += labelledLine("Later",
                             advice.minor[0].title + ". It saves " + describeSaving(advice, advice.minor[0]) + '.');
    if (!showsAll && !advice.minor.empty())
        text += labelledLine("Folded", formatCounted(advice.minor.size(), "finding") +
                                           " worth under 1% for now (see --all-findings).");
    for (const std::string& limit : advice.limits)
        text += labelledLine("Note", limit);
    return text;
}

auto ifEstimated(auto get)
{
    return [get](const Finding& finding) { return finding.savingNs ? toCell(std::invoke(get, finding)) : Cell(); };
}

auto ofRange(TimeNs TimeRange::* end)
{
    return [end](const Finding& finding) { return finding.range ? Cell((*finding.range).*end) : Cell(); };
}

/// Whoever asks about one kernel wants its findings even if it is a small part of the run.
std::vector<Finding> chosenFindings(ReportContext& context)
{
    const Advice& advice = context.advice();
    const ReportOptions& options = context.options;
    std::vector<Finding> findings = advice.findings;
    if (options.allFindings || !options.kernel.empty())
        findings.insert(findings.end(), advice.minor.begin(), advice.minor.end());
    if (options.kernel.empty())
        return findings;
    const std::vector<KernelId> kernels = context.chosenKernels();
    std::erase_if(findings, [&](const Finding& finding) {
        return std::ranges::find_first_of(finding.kernels, kernels) == finding.kernels.end();
    });
    return findings;
}

} // namespace

const Advice& ReportContext::advice()
{
    if (!knownAdvice)
        knownAdvice = std::make_shared<const Advice>(advise(model, {.ignoredRules = options.ignoredRules}));
    return *knownAdvice;
}

Table adviceTable(ReportContext& context)
{
    static const Fields<Finding> fields = withOperatorFields(
        Fields<Finding>{
            {{"rule"}, &Finding::rule},
            {{"kernel"},
             [](const Run& run, const Finding& f) { return f.kernels.empty() ? Cell() : run[run[f.kernels[0]].name]; }},
            {{"kernel_ids"}, [](const Finding& f) { return idList(f.kernels); }},
            {{"title"}, &Finding::title},
            {{"evidence"}, &Finding::evidence},
            {{"fix"}, &Finding::fix},
            {{"saving_ns"}, &Finding::savingNs},
            {{"saving_share"}, ifEstimated(&Finding::savingShare)},
            {{"file"}, [](const Finding& f) { return textOrNull(f.file); }},
            {{"line"}, [](const Finding& f) { return f.line != 0 ? integer(f.line) : Cell(); }},
            {{"begin_ns"}, ofRange(&TimeRange::begin)},
            {{"end_ns"}, ofRange(&TimeRange::end)},
            {{"steady_share"}, ifEstimated(&Finding::steadyShare)},
            {{"alone_ns"}, ifEstimated(&Finding::aloneNs)},
            {{"to_confirm"}, [](const Finding& f) { return textOrNull(f.toConfirm); }},
            {{"saving_low_ns"}, ifEstimated(&Finding::lowNs)},
            {{"saving_high_ns"}, ifEstimated(&Finding::highNs)},
            {{"kernel_gain"}, &Finding::kernelGain},
            {{"basis"}, [](const Finding& f) { return f.isMeasured ? "measured" : "estimated"; }},
            {{"changes_results"}, &Finding::changesResults},
            {{"alternative"}, [](const Finding& f) { return textOrNull(f.alternative); }},
            {{"before"}, [](const Finding& f) { return textOrNull(std::string(f.before)); }},
            {{"after"}, [](const Finding& f) { return textOrNull(std::string(f.after)); }},
            {{"instead"}, [](const Finding& f) { return textOrNull(f.instead); }}},
        [](const Finding& f) { return std::span(f.kernels); }, "operator_");
    const Advice& advice = context.advice();
    const std::vector<Finding> findings = chosenFindings(context);
    Table table = tabulate("Advice", fields, context.run, findings, context.options.top);
    std::string text = advice.verdict.empty() ? "" : labelledLine("Verdict", advice.verdict);
    if (findings.empty() && !context.options.kernel.empty())
        text = labelledLine("Verdict", "No finding is about a kernel that matches \"" + context.options.kernel + "\".");
    for (std::size_t i = 0; i < table.rows.size(); ++i)
        text += findingText(advice, findings[i], i + 1, i == 0 || !context.options.isShort);
    const std::string closing = closingText(advice, context.options.allFindings || !context.options.kernel.empty());
    table.text = closing.empty() ? text : text + '\n' + closing;
    return table;
}

const Fields<KernelVerdict>& classFields()
{
    static const Fields<KernelVerdict> fields{
        {{"kernel_id", "Id"}, [](const KernelVerdict& row) { return row.kernel.index(); }},
        {{"share", "Share", Style::Percent, "Of the time of all kernels."}, &KernelVerdict::share},
        {{"compute", "Compute", Style::Share, "The busiest part of the SMs, as a share of its peak."},
         &KernelVerdict::compute},
        {{"memory", "Memory", Style::Share, "The busiest part of the memory system, as a share of its peak."},
         &KernelVerdict::memory},
        {{"class", "Class", Style::Text,
          "Latency-bound with both loads under 60%; near the limit with either at 80% or more."},
         [](const KernelVerdict& row) { return className(row.kind); }},
        {{"source", "From"}, [](const KernelVerdict& row) { return row.fromCounters ? "counters" : "samples"; }},
        {{"short_name", "Kernel", Style::Kernel}, shortKernelName},
        {{"kernel"}, fullKernelName},
        {{"total_ns", "Time", Style::Duration, "Of all its launches.", false}, &KernelVerdict::totalNs},
        {{"limit", "Limit", Style::Text, "The pipe or memory that gives the kernel its class."},
         [](const KernelVerdict& row) { return textOrNull(row.limit); }}};
    return fields;
}

Table classesTable(ReportContext& context)
{
    Table table =
        tabulate("What limits each kernel", classFields(), context.run, context.advice().kernels, context.options.top);
    table.note = table.rows.empty()
                     ? "No kernel has counters, or PC samples that show its limit. Record with `--metrics full`."
                     : "";
    return table;
}

} // namespace wg
