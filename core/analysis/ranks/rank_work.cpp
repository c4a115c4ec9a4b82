#include "core/analysis/ranks/rank_work.h"

#include "core/base/name_pattern.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

enum class Work : std::uint8_t { Copy, Compute, Communication };

std::vector<Work> workByType(const Run& run)
{
    std::vector<Work> byKernel;
    for (const Kernel& kernel : run.kernels)
        byKernel.push_back(isCommunicationKernel(run[kernel.name]) ? Work::Communication : Work::Compute);
    std::vector<Work> byType;
    for (const EventType& type : run.types)
        byType.push_back(type.kind == EventKind::Kernel ? byKernel[type.kernel.index()] : Work::Copy);
    return byType;
}

void sweep(const Run& run, std::span<const Row* const> rows, TimeRange range, const std::vector<Work>& workOf,
           RankWork& rank)
{
    RankTime& time = rank.time;
    const bool hasPauses = !rank.pauses.ranges().empty();
    RunningUnion any;
    RunningUnion compute;
    RunningUnion communication;
    for (MergedCursor at(rows, time.span.begin); !at.atEnd() && at.startNs() < time.span.end; at.next()) {
        const Event event = at.event();
        const TimeRange part = event.range().intersected(time.span);
        if (hasPauses)
            time.pausedNs += rank.pauses.lengthWithin({std::max(any.until, time.span.begin), part.begin});
        any.add(part);
        const Work work = workOf[event.type.index()];
        if (work == Work::Copy)
            continue;
        // All earlier events began before this one, so the other kind runs without a break until its cover ends.
        const TimeRange added = (work == Work::Compute ? compute : communication).add(part);
        if (const TimeNs untilNs = (work == Work::Compute ? communication : compute).until; untilNs > added.begin)
            rank.overlap.append({added.begin, std::min(added.end, untilNs)});
        if (work == Work::Communication && range.contains(event.range()))
            rank.collectives.push_back({event.range(), run[event.type].name});
    }
    time.pausedNs += rank.pauses.lengthWithin({std::max(any.until, time.span.begin), time.span.end});
    time.computeNs = compute.totalNs;
    time.communicationNs = communication.totalNs;
    time.overlapNs = rank.overlap.lengthWithin(time.span);
    time.copyNs = any.totalNs - time.computeNs - time.exposedNs();
    time.idleNs = time.span.length() - any.totalNs - time.pausedNs;
    std::ranges::stable_sort(rank.collectives, {}, [](const Collective& collective) { return collective.range.end; });
}

} // namespace

std::vector<RankWork> rankWork(const Run& run, TimeRange range, const std::function<bool()>& cancelled)
{
    const std::vector<Work> workOf = workByType(run);
    const Coverage& coverage = Coverage::of(run);
    std::vector<RankWork> ranks;
    for (const Worker& worker : coverage.workers()) {
        if (cancelled && cancelled())
            return {};
        const TimeRange span = worker.span.intersected(range);
        if (span.empty())
            continue;
        ranks.push_back(
            {.time = {worker.process, worker.device, span}, .pauses = coverage.gaps(worker.process).notIdle});
        sweep(run, worker.rows, range, workOf, ranks.back());
    }
    return ranks;
}

} // namespace wg
