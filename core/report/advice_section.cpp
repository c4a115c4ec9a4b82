#include "core/advice/advice.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/sections.h"
#include "core/report/writers.h"

#include <fmt/core.h>

namespace wg {
namespace {

std::string findingText(const Finding& finding, std::size_t rank)
{
    std::string text =
        fmt::format("{}  {}. {} [{}]\n", rank > 1 ? "\n" : "", rank, printable(finding.title), finding.rule);
    text +=
        labelledLine("   Saves", finding.savingNs ? fmt::format("up to {}, {} of the run",
                                                                formatDuration(static_cast<double>(*finding.savingNs)),
                                                                formatPercent(finding.savingShare))
                                                  : "not known from this run");
    if (!finding.file.empty())
        text += labelledLine("   Where", fmt::format("{}:{}", finding.file, finding.line));
    return text + labelledLine("   Why", finding.evidence) + labelledLine("   Fix", finding.fix);
}

} // namespace

Table adviceSection(const Run& run, const ReportOptions& options)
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
                            {"end_ns"}}};
    Advice advice = advise(run);
    table.note = advice.verdict;
    keepTop(advice.findings, options, table);
    std::string text;
    for (const Finding& finding : advice.findings) {
        table.rows.push_back(
            {finding.rule, finding.kernels.empty() ? Cell() : run[run[finding.kernels[0]].name],
             idList(finding.kernels), finding.title, finding.evidence, finding.fix,
             finding.savingNs ? *finding.savingNs : Cell(), finding.savingNs ? finding.savingShare : Cell(),
             textOrNull(finding.file), finding.line != 0 ? integer(finding.line) : Cell(),
             finding.range ? finding.range->begin : Cell(), finding.range ? finding.range->end : Cell()});
        text += findingText(finding, table.rows.size());
    }
    table.text = text;
    return table;
}

} // namespace wg
