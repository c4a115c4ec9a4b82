#include "core/analysis/ranks/rank_table.h"

#include "core/analysis/time/summary.h"
#include "core/base/units.h"
#include "core/format/job_hosts.h"

#include <fmt/format.h>
#include <numeric>
#include <set>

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

/// "GPU 1: NVIDIA H100", by its host's own number.
std::string gpuLabel(const Run& run, DeviceId device)
{
    if (!device.valid())
        return {};
    if (!spansHosts(run.start))
        return deviceLabel(run, device);
    return fmt::format("GPU {}{}", run[device].ordinal, run[device].name.empty() ? "" : ": " + run[device].name);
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
                    verdict.stretches, formatCount(odds));
    if (const std::string why = table.lateness.describe(); !why.empty())
        table.evidence += ' ' + why;
}

/// A sentence if a communicator has more ranks than the run has.
std::string describeMissingRanks(const JobModel& job)
{
    std::int32_t most = 0;
    for (const auto& rank : job.ranks) {
        for (const ExchangeType& type : rank->types)
            most = std::max(most, type.ranks);
    }
    if (most <= std::ssize(job.ranks))
        return {};
    return fmt::format("This run has only {} of the job's {} ranks. A wait for the others counts as transfer.",
                       formatCount(job.ranks.size()), formatCount(static_cast<std::uint64_t>(most)));
}

void describe(RankTable& table, std::size_t groups, bool hasMpi)
{
    const StragglerVerdict& verdict = table.verdict;
    const std::string most =
        fmt::format("{} ({} of the time) in {} matched collectives", duration(verdict.mostWaitedNs),
                    formatPercent(shareOf(verdict.mostWaitedNs, verdict.spanNs)), formatCount(verdict.matched));
    switch (verdict.balance) {
    case Balance::NoCollectives:
        table.headline = "No straggler can be named: fewer than two ranks communicate.";
        table.evidence = hasMpi ? "" : "To see MPI, record with `--collect auto,mpi`.";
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
            table.headline =
                "No straggler can be named: collectives that could not be matched, or polling, may hide one.";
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

std::vector<std::string> rankLabels(const Run& run, const JobModel& job)
{
    std::map<ProcessId, int> gpusOfProcess;
    std::map<std::int32_t, int> processesOfRank;
    for (const auto& rank : job.ranks) {
        if (++gpusOfProcess[rank->time.process] == 1)
            ++processesOfRank[run[rank->time.process].rank];
    }
    std::vector<std::string> labels;
    for (const auto& rank : job.ranks) {
        const Process& process = run[rank->time.process];
        std::string& label = labels.emplace_back(process.rank < 0 ? fmt::format("pid {}", process.pid)
                                                                  : fmt::format("rank {}", process.rank));
        if (process.rank >= 0 && processesOfRank[process.rank] > 1) // A child inherits its parent's rank.
            label += fmt::format(" (pid {})", process.pid);
        if (const std::string gpu = gpusOfProcess[rank->time.process] > 1 ? gpuLabel(run, rank->time.device) : "";
            !gpu.empty())
            label += " on " + gpu.substr(0, gpu.find(':'));
    }
    return labels;
}

RankTable rankTable(const Run& run, const JobModel& job)
{
    if (job.ranks.size() < 2 && Coverage::of(run).workers().size() < 2 && run.digests.empty())
        return {};
    RankTable table{.verdict = job.stragglers.verdict};
    std::vector<std::string> labels = rankLabels(run, job);
    for (std::size_t i = 0; i < job.ranks.size(); ++i) {
        const RankDigest& rank = *job.ranks[i];
        table.rows.push_back({std::move(labels[i]), hostOf(run.start, run[rank.time.process]),
                              gpuLabel(run, rank.time.device), rank.recording, rank.time, rank.kernels,
                              job.stragglers.ranks[i]});
    }
    if (job.straggler())
        table.lateness = latenessOf(run, job);
    describe(table, job.stragglers.groups, run.asked("mpi") || run.wasImported());
    if (const std::string missing = describeMissingRanks(job); !missing.empty())
        table.evidence += (table.evidence.empty() ? "" : " ") + missing;
    return table;
}

std::vector<RankRow> outliers(const RankTable& table, std::size_t count)
{
    const std::size_t size = table.rows.size();
    const auto orderBy = [&](DurationNs RankWaits::* part) {
        std::vector<std::size_t> order(size);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](std::size_t i) { return table.rows[i].waits ? (*table.rows[i].waits).*part : 0; });
        return order;
    };
    const std::vector<std::size_t> byCaused = orderBy(&RankWaits::causedNs);
    const std::vector<std::size_t> byWaited = orderBy(&RankWaits::waitedNs);
    std::set<std::size_t> chosen;
    if (table.straggler() && count > 0)
        chosen.insert(table.verdict.rank);
    for (std::size_t i = 0; i < 3 * size && chosen.size() < count; ++i)
        chosen.insert(std::array{byCaused[i / 3], byWaited[i / 3], byWaited[size - 1 - i / 3]}.at(i % 3));
    std::vector<RankRow> rows;
    for (const std::size_t i : chosen)
        rows.push_back(table.rows[i]);
    return rows;
}

const char* balanceName(Balance balance)
{
    constexpr std::array names{"no-collectives", "too-few", "even", "unclear", "straggler"};
    return names.at(static_cast<std::size_t>(balance));
}

} // namespace wg
