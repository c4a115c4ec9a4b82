#include "core/analysis/ranks/progress.h"

#include "core/analysis/ranks/rank_table.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/format/names/communication.h"

#include <fmt/format.h>
#include <set>

namespace wg {
namespace {

std::string listInWords(std::vector<std::string> labels)
{
    constexpr std::size_t mostNamed = 4;
    if (labels.size() > mostNamed) {
        labels[mostNamed - 1] = formatCount(labels.size() - mostNamed + 1) + " more";
        labels.resize(mostNamed);
    }
    const std::string last = labels.back();
    labels.pop_back();
    return labels.empty() ? last : join(labels, ", ") + " and " + last;
}

std::string describeCall(std::string_view operation, std::uint64_t bytes)
{
    return std::string(operation) + (bytes > 0 ? " of " + formatBytes(static_cast<double>(bytes)) : "");
}

void addRows(const Run& run, const RankDigest& rank, const Reached& blank, std::vector<Reached>& rows)
{
    std::map<std::int64_t, Reached> last;
    for (const Exchange& exchange : rank.exchanges) {
        const ExchangeType& type = rank.typeOf(exchange);
        const bool isNumbered = type.role == ExchangeRole::Collective && exchange.sequence != 0;
        if (!isNumbered && (type.isFinished || type.communicator != 0))
            continue;
        Reached& row = last.try_emplace(type.communicator, blank).first->second;
        if (std::pair(exchange.sequence, type.isFinished) >= std::pair(row.number, row.isFinished))
            row = {blank.rank,        blank.label,
                   type.communicator, std::string(plainOperationName(run[type.operation])),
                   exchange.sequence, exchange.bytes,
                   exchange.postedNs, type.isFinished};
    }
    for (auto& entry : last)
        rows.push_back(std::move(entry.second));
}

/// After a rank skips a collective, its later ones are paired with the wrong ones of the others.
std::string firstDisagreement(const Run& run, const JobModel& job, const Reached& late, const Reached& ahead)
{
    const auto callsOf = [&](std::size_t rank) {
        std::map<std::uint32_t, std::pair<std::string_view, std::uint64_t>> calls;
        for (const Exchange& each : job.ranks[rank]->exchanges) {
            const ExchangeType& type = job.ranks[rank]->typeOf(each);
            // An MPI call that never returned has no size, and some have one for each rank.
            const bool isSized =
                (!type.isMpi || type.isFinished) && bandwidthFactors(run[type.operation], 2).algorithm > 0;
            if (type.communicator == late.communicator && type.role == ExchangeRole::Collective)
                calls[each.sequence] = {plainOperationName(run[type.operation]), isSized ? each.bytes : 0};
        }
        return calls;
    };
    const auto theirs = callsOf(ahead.rank);
    for (const auto& [number, call] : callsOf(late.rank)) {
        const auto other = theirs.find(number);
        if (other != theirs.end() &&
            (call.first != other->second.first ||
             (call.second != other->second.second && call.second != 0 && other->second.second != 0)))
            return fmt::format(" They first differ at collective {}: {} called {}, and {} {}.", formatCount(number),
                               late.label, describeCall(call.first, call.second), ahead.label,
                               describeCall(other->second.first, other->second.second));
    }
    return {};
}

/// A rank that is killed loses its last events. But it began every MPI collective that another rank finished with it.
void raiseToFinished(const Run& run, const JobModel& job, std::span<Reached> rows)
{
    std::map<std::int64_t, Reached> finished; // The last of each communicator.
    for (const auto& rank : job.ranks) {
        std::vector<bool> needsAll;
        for (const ExchangeType& type : rank->types)
            needsAll.push_back(type.isMpi && type.isFinished && endsTogether(run[type.operation]));
        for (const Exchange& each : rank->exchanges) {
            const ExchangeType& type = rank->typeOf(each);
            if (Reached* last = needsAll[each.type] ? &finished[type.communicator] : nullptr;
                last && each.sequence > last->number)
                *last = {0, {}, type.communicator, run[type.operation], each.sequence, each.bytes, each.postedNs};
        }
    }
    for (Reached& row : rows) {
        if (Reached last = finished[row.communicator]; last.number > row.number) {
            std::tie(last.rank, last.label) = std::pair(row.rank, row.label);
            row = last;
        }
    }
}

/// Of the ranks in MPI calls other than collectives, if they are at least half.
std::optional<JobProgress> judgeCalls(std::span<const Reached> rows, const std::vector<std::string>& labels)
{
    std::set<std::string> calls;
    std::set<std::size_t> stuck;
    for (const Reached& row : rows) {
        if (row.communicator == 0 && row.operation != "MPI_Finalize") {
            calls.insert(row.operation);
            stuck.insert(row.rank);
        }
    }
    if (stuck.empty() || 2 * stuck.size() < labels.size())
        return std::nullopt;
    std::vector<std::string> others;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        if (!stuck.contains(i))
            others.push_back(labels[i]);
    }
    return JobProgress{.verdict =
                           fmt::format("When the job ended, {}{} had been in {} for over {}.{}",
                                       others.empty() ? "all " : "", formatCounted(stuck.size(), "rank"),
                                       listInWords({calls.begin(), calls.end()}), formatDuration(longCallNs),
                                       others.empty() ? "" : " Look at " + listInWords(others) + ", which had not."),
                       .namesRank = true};
}

/// Of one communicator, whose rows are in order of number. Nothing if no rank has waited in it for long.
std::optional<JobProgress> judge(const Run& run, const JobModel& job, std::span<const Reached> rows)
{
    const Reached& ahead = rows.back();
    std::vector<std::string> late;
    bool isStuck = false;
    for (const Reached& row : rows) {
        if (row.behind > 0)
            late.push_back(row.label);
        isStuck = isStuck || (row.behind == 0 && !row.isFinished && run.span.end - row.beganNs >= longCallNs);
    }
    if (!isStuck)
        return std::nullopt;
    const std::string collective =
        fmt::format("collective {} ({})", formatCount(ahead.number), describeCall(ahead.operation, ahead.bytes));
    if (late.empty()) {
        std::string difference;
        for (std::size_t i = 0; i + 1 < rows.size() && difference.empty(); ++i)
            difference = rows[i].operation != ahead.operation || rows[i].bytes != ahead.bytes
                             ? firstDisagreement(run, job, rows[i], ahead)
                             : "";
        return JobProgress{.verdict = fmt::format("All {} began {}, and it is not known to have ended.{}",
                                                  formatCounted(rows.size(), "recorded rank"), collective, difference),
                           .namesRank = !difference.empty()};
    }
    return JobProgress{.verdict = fmt::format("{} began {}, and waited in vain for {}, which began only {}.{}",
                                              formatCounted(rows.size() - late.size(), "rank"), collective,
                                              listInWords(late), formatCount(rows.front().number),
                                              firstDisagreement(run, job, rows.front(), ahead)),
                       .namesRank = true};
}

} // namespace

JobProgress progressOf(const Run& run)
{
    // MPICH's launcher can exit with 0 when it is told to kill its ranks.
    const bool seemsWell = run.state == RunState::Complete && run.end && run.end->exitCode == 0 && run.end->signal == 0;
    if (seemsWell && std::ranges::count(run.notices, "ended-abruptly", &NoticeRecord::code) == 0)
        return {};
    const JobModel& job = JobModel::of(run);
    const std::vector<std::string> labels = rankLabels(run, job);
    std::vector<Reached> rows;
    for (std::size_t i = 0; i < job.ranks.size(); ++i) {
        // What a rank did while it was not captured is not known.
        const RankDigest& rank = *job.ranks[i];
        if (!rank.exchanges.empty() &&
            rank.pauses.lengthWithin({rank.exchanges.back().range.end, run.span.end}) < longCallNs)
            addRows(run, rank, {i, labels[i]}, rows);
    }
    if (run.state != RunState::Growing)
        raiseToFinished(run, job, rows);
    std::ranges::stable_sort(rows, {}, [](const Reached& row) { return std::pair(row.communicator, row.number); });
    JobProgress progress;
    TimeNs earliestNs = INT64_MAX;
    for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
        end = std::find_if(first, rows.end(),
                           [&](const Reached& row) { return row.communicator != first->communicator; });
        for (Reached& row : std::span(first, end))
            row.behind = std::prev(end)->number - row.number;
        // A hang spreads from one communicator to the next, so the earliest is nearest to its cause.
        const std::optional<JobProgress> found =
            first->communicator != 0 ? judge(run, job, {first, end}) : std::nullopt;
        if (const TimeNs sinceNs = std::prev(end)->beganNs;
            found && std::pair(!found->namesRank, sinceNs) < std::pair(!progress.namesRank, earliestNs)) {
            progress = *found;
            earliestNs = sinceNs;
        }
    }
    if (progress.verdict.empty() && run.state == RunState::Growing)
        return {};
    if (progress.verdict.empty() && !rows.empty())
        progress =
            judgeCalls(rows, labels)
                .value_or(JobProgress{
                    .verdict =
                        "No rank had waited long in a collective when the job ended. One that was killed may have come "
                        "up to 60 ms further than its row says."});
    if (seemsWell && !progress.namesRank)
        return {};
    std::ranges::stable_sort(
        rows, {}, [](const Reached& row) { return std::tuple(-std::int64_t{row.behind}, row.isFinished, row.rank); });
    progress.rows = std::move(rows);
    return progress;
}

} // namespace wg
