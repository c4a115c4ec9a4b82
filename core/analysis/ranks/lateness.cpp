#include "core/analysis/ranks/lateness.h"

#include "core/analysis/ranks/rank_totals.h"
#include "core/base/system/file.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// The time in which neither its GPU nor MPI is what it waits for.
DurationNs hostNs(const RankDigest& rank)
{
    const RankTime& time = rank.time;
    return (time.device.valid() ? time.idleNs - rank.queued.length() : time.span.length()) - time.mpiNs;
}

std::optional<RankTotal> activityOf(const Run& run, const JobModel& job, std::size_t other, Lateness::Cause cause)
{
    const StragglerVerdict& verdict = job.stragglers.verdict;
    const std::vector<RankTotal> theirs = activitiesOf(run, job, other);
    std::vector<RankTotal> ours = activitiesOf(run, job, verdict.rank);
    for (RankTotal& total : ours) {
        const auto same = std::ranges::find_if(theirs, [&](const RankTotal& each) {
            return std::tie(each.kind, each.name, each.file, each.line) ==
                   std::tie(total.kind, total.name, total.file, total.line);
        });
        total.totalNs -= same != theirs.end() ? same->totalNs : 0;
    }
    const double costShare = static_cast<double>(job.stragglers.ranks[verdict.rank]->causedNs) /
                             static_cast<double>(std::max<DurationNs>(verdict.spanNs, 1));
    // A host that waits for its slower GPU is not the cause, and a line says more than a range.
    const bool isOnGpu = cause == Lateness::Cause::Compute;
    for (const TotalKind kind : {isOnGpu ? TotalKind::Kernel : TotalKind::HostCode, TotalKind::Range}) {
        const auto most = std::ranges::max_element(
            ours, {}, [&](const RankTotal& each) { return each.kind == kind ? each.totalNs : 0; });
        if (most != ours.end() && most->kind == kind && static_cast<double>(most->totalNs) >= costShare * second / 2)
            return *most;
    }
    return std::nullopt;
}

} // namespace

std::string Lateness::describe() const
{
    const std::string excess = formatDuration(static_cast<double>(excessNs));
    std::string text;
    if (cause == Cause::Compute)
        text = fmt::format("Its GPU computes {} longer than the others': it has more work or a slower GPU.", excess);
    else if (cause == Cause::Copies)
        text = fmt::format("Its GPU copies {} longer than the others': look at its input and its link to the host.",
                           excess);
    else if (cause == Cause::Host)
        text = fmt::format("It spends {} longer than the others in host code.", excess);
    if (!activity)
        return text;
    const std::string place = activity->kind == TotalKind::Kernel ? "the kernel " + activity->name
                              : activity->kind == TotalKind::Range
                                  ? "the range \"" + activity->name + '"'
                                  : fmt::format("{} ({}:{})", activity->name, fileName(activity->file), activity->line);
    return text + (text.empty() ? "" : " ") + "The difference is mostly in " + place + '.';
}

Lateness latenessOf(const Run& run, const JobModel& job)
{
    const std::size_t late = job.stragglers.verdict.rank;
    const RankWaits& its = *job.stragglers.ranks[late];
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < job.ranks.size(); ++i) {
        if (i != late && job.stragglers.ranks[i] && job.stragglers.ranks[i]->group == its.group)
            others.push_back(i);
    }
    const auto excessOf = [&](const auto& part) {
        std::vector<DurationNs> times;
        for (const std::size_t i : others)
            times.push_back(part(*job.ranks[i]));
        return part(*job.ranks[late]) - medianOf(times);
    };
    using Cause = Lateness::Cause;
    const auto [excessNs, cause] =
        std::max({std::pair{excessOf([](const RankDigest& rank) { return rank.time.computeNs; }), Cause::Compute},
                  {excessOf(hostNs), Cause::Host},
                  {excessOf([](const RankDigest& rank) { return rank.time.copyNs; }), Cause::Copies}});
    Lateness lateness = excessNs >= its.causedNs / 2 ? Lateness{cause, excessNs} : Lateness();
    lateness.activity = activityOf(run, job, others[others.size() / 2], lateness.cause);
    return lateness;
}

} // namespace wg
