#include "core/export/comparison_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/compare/wording.h"
#include "core/export/writers.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// The text and the Markdown report are written from the same tables.
Table splitTable(const Comparison& comparison)
{
    Table table{.title = fmt::format("Time of {}", periodName(comparison)),
                .columns = {{"", "Part"},
                            {"", "Base", Style::Duration},
                            {"", "New", Style::Duration},
                            {"", "Change", Style::Duration}}};
    const auto add = [&](const char* name, double baseNs, double newNs) {
        table.rows.push_back(
            {name, formatDuration(baseNs), formatDuration(newNs), formatDurationChange(newNs - baseNs)});
    };
    const auto& [base, next] = comparison.split;
    add("Kernels", base.kernelNs, next.kernelNs);
    add("Copies", base.copyNs, next.copyNs);
    add("Idle", base.idleNs, next.idleNs);
    add("Total", base.totalNs(), next.totalNs());
    return table;
}

Table kernelsTable(const ComparisonReport& report)
{
    const Comparison& comparison = report.comparison;
    Table table{.title = "Kernels: " + countVerdicts(comparison),
                .columns = {{"", "Verdict"},
                            {"", fmt::format("In {}", periodName(comparison)), Style::Duration},
                            {"", "Base", Style::Duration},
                            {"", "New", Style::Duration},
                            {"", "Change", Style::Percent},
                            {"", "95% interval", Style::Percent},
                            {"", "Kernel"}},
                .omittedRows = comparison.kernels.size() - report.kernels.size()};
    for (const ComparedKernel& kernel : report.kernels) {
        const Change& change = kernel.change;
        table.rows.push_back({verdictName(change.verdict), kernel.lostNs ? formatDurationChange(*kernel.lostNs) : "–",
                              kernel.has(0) ? formatDuration(change.baseNs) : "–",
                              kernel.has(1) ? formatDuration(change.newNs) : "–",
                              change.ratio ? formatRatio(*change.ratio) : "–",
                              change.interval ? formatInterval(*change.interval) : "–", labelOf(kernel)});
    }
    return table;
}

Table memoryTable(const MemoryChanges& memory, std::size_t top)
{
    Table table{
        .title = "Peak of memory",
        .columns = {{"", "Base", Style::Bytes}, {"", "New", Style::Bytes}, {"", "Change", Style::Bytes}, {"", "Of"}}};
    const auto add = [&](const BothSides<std::int64_t>& bytes, const std::string& label) {
        table.rows.push_back({formatBytes(static_cast<double>(bytes[0])), formatBytes(static_cast<double>(bytes[1])),
                              formatBytesChange(bytes[1] - bytes[0]), label});
    };
    for (const auto& [name, bytes] : memory.peaks)
        add(bytes, std::string(name));
    for (const OwnerChange& owner : std::span(memory.owners).first(std::min(memory.owners.size(), top)))
        add(owner.bytes, owner.describe());
    table.omittedRows = memory.peaks.size() + memory.owners.size() - table.rows.size();
    return table;
}

Table countsTable(const ComparisonReport& report)
{
    Table table{.title = "Lines whose counts in a launch differ",
                .columns = {{"", "Kernel"}, {"", "Line"}, {"", "Change"}}};
    for (std::size_t i = 0; i < report.kernels.size(); ++i) {
        for (const LinePair& pair : report.lines[i]) {
            const std::string change = pair.describeCountChanges();
            if (!change.empty() && table.rows.size() >= report.top.value_or(SIZE_MAX))
                ++table.omittedRows;
            else if (!change.empty())
                table.rows.push_back(
                    {labelOf(report.kernels[i]), (pair.line.next ? pair.line.next : pair.line.base)->place, change});
        }
    }
    return table;
}

/// The time of a step, then operators and modules if both sides have them, then kernels, and memory if it differs.
std::vector<Table> mainTables(const ComparisonReport& report)
{
    std::vector<Table> tables{splitTable(report.comparison)};
    for (const auto& [what, rows] :
         {std::pair("Operator", &report.operators.operators), std::pair("Module", &report.operators.modules)}) {
        Table table{.title = fmt::format("{}s, by their GPU time in {}", what, periodName(report.comparison)),
                    .columns = {{"", "Verdict"},
                                {"", "Difference", Style::Duration},
                                {"", "Base", Style::Duration},
                                {"", "New", Style::Duration},
                                {"", "Change", Style::Percent},
                                {"", what}}};
        for (const NamedChange& row : std::span(*rows).first(std::min(rows->size(), report.top.value_or(SIZE_MAX)))) {
            const Change& change = row.change;
            table.rows.push_back({verdictName(change.verdict), formatDurationChange(row.lostNs()),
                                  change.baseNs > 0 ? formatDuration(change.baseNs) : "–",
                                  change.newNs > 0 ? formatDuration(change.newNs) : "–",
                                  change.ratio ? formatRatio(*change.ratio) : "–", row.label()});
        }
        table.omittedRows = rows->size() - table.rows.size();
        if (!rows->empty())
            tables.push_back(std::move(table));
    }
    tables.push_back(kernelsTable(report));
    if (Table counts = countsTable(report); !counts.rows.empty())
        tables.push_back(std::move(counts));
    if (const auto& memory = report.memory;
        memory && std::ranges::any_of(memory->peaks, [](const auto& peak) { return peak.second[0] != peak.second[1]; }))
        tables.push_back(memoryTable(*memory, report.top.value_or(SIZE_MAX)));
    return tables;
}

struct Item {
    std::string label;
    std::string text;
};

struct ItemList {
    const char* title;
    std::vector<Item> items;
};

std::vector<ItemList> itemLists(const ComparisonReport& report)
{
    ItemList moved{"What moved"};
    for (std::size_t i = 0; i < report.kernels.size(); ++i) {
        const ComparedKernel& kernel = report.kernels[i];
        if (const std::vector<std::string> moves = report.explanations[i].whatMoved(); kernel.changed && !moves.empty())
            moved.items.push_back(
                {kernel.change.verdict == Verdict::Inconclusive ? "changed" : verdictName(kernel.change.verdict),
                 labelOf(kernel) + ": " + join(moves, ", ")});
    }
    ItemList findings{"Findings"};
    for (const FindingChange& change : report.findings) {
        const std::string outcome = describeOutcome(change);
        findings.items.push_back(
            {statusName(change.status), change.finding.title + (outcome.empty() ? "" : ". " + outcome + '.')});
    }
    ItemList notices{"Notices"};
    for (const NoticeRecord& notice : report.comparison.notices)
        notices.items.push_back({notice.severity == Severity::Info ? "note" : "warning", notice.message});
    std::vector<ItemList> lists{moved, findings, notices};
    std::erase_if(lists, [](const ItemList& list) { return list.items.empty(); });
    return lists;
}

/// Escapes markup, and parts "@" and "#" from what follows, so that a name mentions and links nobody.
std::string markdownText(std::string_view text)
{
    std::string escaped;
    for (const char c : printable(text)) {
        if (c == '<' || c == '>' || c == '&')
            escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
        else if (c == '@' || c == '#')
            escaped += std::string(1, c) + "&#8203;";
        else
            escaped += (contains("\\`*_[]|~$", {&c, 1}) ? "\\" : "") + std::string(1, c);
    }
    return escaped;
}

std::string markdownTable(const Table& table)
{
    std::string header = "|";
    std::string rule = "|";
    for (const Column& column : table.columns) {
        header += ' ' + column.title + " |";
        rule += column.style == Style::Text ? "---|" : "--:|";
    }
    std::string text = fmt::format("\n### {}\n\n{}\n{}\n", table.title, header, rule);
    for (const std::vector<Cell>& row : table.rows) {
        for (const Cell& cell : row)
            text += "| " + markdownText(std::get<std::string>(cell)) + ' ';
        text += "|\n";
    }
    return text + (table.omittedRows > 0 ? fmt::format("\n… and {} more.\n", formatCount(table.omittedRows)) : "");
}

} // namespace

ComparisonReport::ComparisonReport(const Comparison& of, std::optional<std::size_t> itsTop)
    : comparison(of), kernels(of.kernels.data(), std::min(itsTop.value_or(SIZE_MAX), of.kernels.size())),
      findings(findingChanges(of)), operators(operatorChanges(of)), memory(memoryChanges(of)), top(itsTop)
{
    const Explainer explainer(of);
    CodeLibrary library;
    for (const ComparedKernel& kernel : kernels) {
        explanations.push_back(explainer.explain(kernel));
        const auto isCounted = [&](std::size_t side) {
            const HotFunction* function = explainer.hotFunction(kernel, side);
            return function && function->counts;
        };
        lines.push_back(isCounted(0) && isCounted(1) ? explainer.linesOf(kernel, library) : std::vector<LinePair>());
    }
}

std::string writeComparisonText(const ComparisonReport& report)
{
    const Comparison& comparison = report.comparison;
    std::vector<Table> tables{{.title = headline(comparison),
                               .text = labelledLine("verdict", verdictName(comparison.change.verdict) +
                                                                   (". " + headlineEvidence(comparison))) +
                                       labelledLine("basis", describeBasis(comparison))}};
    std::ranges::move(mainTables(report), std::back_inserter(tables));
    for (const ItemList& list : itemLists(report)) {
        std::string text;
        for (const Item& item : list.items)
            text += labelledLine(item.label, item.text);
        tables.push_back({.title = list.title, .text = text});
    }
    return writeText(tables);
}

std::string writeComparisonMarkdown(const ComparisonReport& report)
{
    const Comparison& comparison = report.comparison;
    std::string text =
        fmt::format("## {}\n\nVerdict: **{}**. {} {}\n", headline(comparison), verdictName(comparison.change.verdict),
                    headlineEvidence(comparison), markdownText(describeBasis(comparison)));
    for (const Table& table : mainTables(report))
        text += markdownTable(table);
    for (const ItemList& list : itemLists(report)) {
        text += fmt::format("\n### {}\n\n", list.title);
        for (const Item& item : list.items)
            text += fmt::format("- **{}**: {}\n", item.label, markdownText(item.text));
    }
    return text;
}

} // namespace wg
