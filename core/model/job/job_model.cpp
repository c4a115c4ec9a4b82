#include "core/model/job/job_model.h"

#include "core/base/name_pattern.h"
#include "core/model/model.h"

namespace wg {
namespace {

constexpr std::size_t mostSteps = 100'000;

bool isParallel(const Run& run)
{
    const auto isOfHost = [](const Lane& lane) { return lane.kind == LaneKind::Mpi || lane.kind == LaneKind::OpenMp; };
    return Coverage::of(run).workers().size() > 1 || !run.digests.empty() || std::ranges::any_of(run.lanes, isOfHost) ||
           std::ranges::any_of(run.kernels,
                               [&](const Kernel& kernel) { return isCommunicationKernel(run[kernel.name]); });
}

void takeSteps(const Run& run, JobModel& job)
{
    const Steps& steps = Model::of(run).steps();
    for (std::size_t i = 0; i < steps.size() && steps.size() <= mostSteps; ++i)
        job.steps.push_back(steps.bounds[i]);
    job.warmUpSteps = steps.warmUpCount;
    for (const auto& rank : job.ranks) {
        if (job.steps.empty() && !rank->steps.empty()) {
            job.steps = rank->steps;
            job.warmUpSteps = rank->warmUpSteps;
        }
    }
    job.warmUpSteps = std::min(job.warmUpSteps, job.steps.size());
}

} // namespace

const JobModel& JobModel::of(const Run& run)
{
    return run.derived.get<JobModel>([&] { return within(run, TimeRange::all()); });
}

JobModel JobModel::ranksOf(const Run& run, TimeRange range, const IsCancelled& cancelled)
{
    JobModel job{readRanks(run, range, cancelled)};
    takeSteps(run, job);
    return job;
}

JobModel JobModel::within(const Run& run, TimeRange range, const IsCancelled& cancelled)
{
    if (!isParallel(run))
        return {};
    JobModel job = ranksOf(run, range, cancelled);
    matchByNumber(run, job.ranks, job.meetings);
    matchByTime(run, job.ranks, job.meetings, cancelled);
    std::ranges::stable_sort(job.meetings.list, {}, [&](const Meeting& meeting) {
        return job.exchangeOf(job.meetings.of(meeting).front()).range.end;
    });
    job.waitsNs = measureWaits(job.ranks, job.meetings);
    job.stragglers = findStraggler(job.ranks, job.meetings, job.waitsNs, job.warmUpEndNs());
    return job;
}

std::span<const Meeting> JobModel::meetingsEndingIn(TimeRange range) const
{
    const auto endOf = [&](const Meeting& meeting) { return exchangeOf(meetings.of(meeting).front()).range.end; };
    const auto first = std::ranges::lower_bound(meetings.list, range.begin, {}, endOf);
    return {first, std::ranges::lower_bound(first, meetings.list.end(), range.end, {}, endOf)};
}

} // namespace wg
