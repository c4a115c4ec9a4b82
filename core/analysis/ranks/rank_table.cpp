#include "core/analysis/ranks/rank_table.h"

#include "core/analysis/time/summary.h"
#include "core/base/units.h"
#include "core/format/job_hosts.h"

#include <fmt/core.h>

namespace wg {
namespace {

std::string duration(DurationNs ns)
{
    return formatDuration(static_cast<double>(ns));
}

double shareOf(DurationNs part, DurationNs whole)
{
    return std::min(static_cast<double>(part) / static_cast<double>(std::max<DurationNs>(whole, 1)), 1.0);
}

void addLabels(const Run& run, std::vector<RankRow>& rows)
{
    std::map<ProcessId, int> gpusOfProcess;
    std::map<std::int32_t, int> processesOfRank;
    for (const RankRow& row : rows) {
        if (++gpusOfProcess[row.time.process] == 1)
            ++processesOfRank[run[row.time.process].rank];
    }
    for (RankRow& row : rows) {
        const Process& process = run[row.time.process];
        row.label = process.rank < 0 ? fmt::format("pid {}", process.pid) : fmt::format("rank {}", process.rank);
        if (process.rank >= 0 && processesOfRank[process.rank] > 1) // A child inherits its parent's rank.
            row.label += fmt::format(" (pid {})", process.pid);
        row.host = hostOf(run.start, process);
        row.gpu = deviceLabel(run, row.time.device);
        if (spansHosts(run.start))
            row.gpu.replace(0, row.gpu.find(':'), fmt::format("GPU {}", run[row.time.device].ordinal));
        if (gpusOfProcess[row.time.process] > 1)
            row.label += " on " + row.gpu.substr(0, row.gpu.find(':'));
    }
}

/// Where the straggler spends the time that the others of its group wait, if that is plain.
std::string whyLate(const RankTable& table, const RankRow& late)
{
    const auto excessOf = [&](DurationNs RankTime::* part) {
        std::vector<DurationNs> others;
        for (const RankRow& row : table.rows) {
            if (&row != &late && row.waits && row.waits->group == late.waits->group)
                others.push_back(row.time.*part);
        }
        std::ranges::sort(others);
        return late.time.*part - others[others.size() / 2];
    };
    const auto [excessNs, wording] = std::max({std::pair{excessOf(&RankTime::computeNs), 0},
                                               {excessOf(&RankTime::idleNs), 1},
                                               {excessOf(&RankTime::copyNs), 2}});
    if (excessNs < late.waits->causedNs / 2)
        return {};
    constexpr std::array<std::pair<const char*, const char*>, 3> words{
        {{"computes", "it has more work or a slower GPU"},
         {"is idle", "look at its host, such as its data loader"},
         {"copies", "look at its input and its link to the host"}}};
    const auto [verb, advice] = words.at(static_cast<std::size_t>(wording));
    return fmt::format(" Its GPU {} {} longer than the others': {}.", verb, duration(excessNs), advice);
}

void describeStraggler(RankTable& table, const RankRow& late)
{
    const StragglerVerdict& verdict = table.verdict;
    table.headline = fmt::format("The straggler is {}{}: the others wait {} for it, {} of the time.", late.label,
                                 late.host.empty() ? "" : ", on " + late.host, duration(late.waits->causedNs),
                                 formatPercent(table.costShare()));
    const auto odds = static_cast<std::uint64_t>(1 / std::max(verdict.chance, 1e-6));
    table.evidence =
        fmt::format("It came last to {} of {} matched collectives, and was the main cause in {} of the {} parts of the "
                    "run with a wait. Among equal ranks, that has a chance of at most 1 in {}.",
                    formatCount(late.waits->timesLast), formatCount(verdict.matched), verdict.stretchesLed,
                    verdict.stretches, formatCount(odds)) +
        whyLate(table, late);
}

void describe(RankTable& table, std::size_t groups)
{
    const StragglerVerdict& verdict = table.verdict;
    const std::string most =
        fmt::format("{} ({} of the time) in {} matched collectives", duration(verdict.mostWaitedNs),
                    formatPercent(shareOf(verdict.mostWaitedNs, verdict.spanNs)), formatCount(verdict.matched));
    switch (verdict.balance) {
    case Balance::NoCollectives:
        table.headline = "No straggler can be named: fewer than two ranks run collectives on their GPUs.";
        return;
    case Balance::TooFew:
        table.headline = "No straggler can be named: the data is too thin.";
        table.evidence = fmt::format("Only {} could be matched across ranks, and it takes {}. Record more steps, of "
                                     "ranks that communicate with each other.",
                                     formatCounted(verdict.matched, "collective"), fewestMatchedCollectives);
        return;
    case Balance::Even:
        table.headline = "No straggler: the ranks are even.";
        table.evidence = "No rank waits for another longer than " + most + '.';
        break;
    case Balance::Unclear:
        if (verdict.unmatchedNs > 0) {
            table.headline = "No straggler can be named: collectives that could not be matched may hide one.";
            table.evidence = fmt::format("A rank spends {} ({} of the time) in them, and waits up to {}.",
                                         duration(verdict.unmatchedNs),
                                         formatPercent(shareOf(verdict.unmatchedNs, verdict.spanNs)), most);
            break;
        }
        table.headline = "No single straggler: ranks wait, but not reliably for the same one.";
        table.evidence = "A rank waits up to " + most + '.';
        break;
    case Balance::Straggler:
        describeStraggler(table, *table.straggler());
        break;
    }
    if (groups > 1)
        table.evidence += fmt::format(" The ranks communicate in {} groups, each judged by itself.", groups);
    const auto unmatched =
        std::ranges::count_if(table.rows, [](const RankRow& row) { return row.collectives > 0 && !row.waits; });
    if (unmatched > 0)
        table.evidence += fmt::format(" The collectives of {} could not be matched, and are left out.",
                                      formatCounted(static_cast<std::uint64_t>(unmatched), "rank"));
}

} // namespace

std::optional<double> RankRow::overlapShare() const
{
    return time.communicationNs > 0 ? std::optional(shareOf(time.overlapNs, time.communicationNs)) : std::nullopt;
}

double RankTable::costShare() const
{
    const RankRow* late = straggler();
    return late ? shareOf(late->waits->causedNs, verdict.spanNs) : 0;
}

RankTable rankTable(const Run& run, TimeRange range, const std::function<bool()>& cancelled)
{
    if (Coverage::of(run).workers().size() < 2)
        return {};
    const std::vector<RankWork> ranks = rankWork(run, range, cancelled);
    const Stragglers found = findStraggler(ranks, cancelled);
    RankTable table{.verdict = found.verdict};
    for (std::size_t i = 0; i < ranks.size(); ++i)
        table.rows.push_back(
            {.time = ranks[i].time, .collectives = ranks[i].collectives.size(), .waits = found.ranks[i]});
    addLabels(run, table.rows);
    describe(table, found.groups);
    return table;
}

const char* balanceName(Balance balance)
{
    constexpr std::array names{"no-collectives", "too-few", "even", "unclear", "straggler"};
    return names.at(static_cast<std::size_t>(balance));
}

} // namespace wg
