#include "core/model/job/rank_reader.h"

#include "core/base/name_pattern.h"
#include "core/model/job/exchange_readers.h"
#include "core/store/launch_links.h"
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

/// A shorter gap in a rank's work is the cost of a launch, and no wait.
constexpr DurationNs launchGapNs = 50 * microsecond;

/// Like append(), but closes a gap that is too short to be a wait.
void appendClosingGap(IntervalSet& set, TimeRange range)
{
    const bool isNear = !set.empty() && range.begin - set.ranges().back().end < launchGapNs;
    set.append({isNear ? std::min(range.begin, set.ranges().back().end) : range.begin, range.end});
}

struct Sweep {
    std::vector<Event> kernels; ///< Those that communicate.
    IntervalSet computing;      ///< Only if it is asked for.
};

Sweep sweep(const Run& run, std::span<const Row* const> rows, TimeRange range, const std::vector<Work>& workOf,
            bool keepsCompute, RankDigest& rank)
{
    RankTime& time = rank.time;
    const bool hasPauses = !rank.pauses.ranges().empty();
    Sweep found;
    RunningUnion any;
    RunningUnion compute;
    RunningUnion communication;
    for (MergedCursor at(rows, time.span.begin); !at.atEnd() && at.startNs() < time.span.end; at.next()) {
        const Event event = at.event();
        const TimeRange part = event.range().intersected(time.span);
        const TimeRange gap{std::max(any.until, time.span.begin), part.begin};
        if (hasPauses)
            time.pausedNs += rank.pauses.lengthWithin(gap);
        if (const auto launch = gap.length() > launchGapNs ? launchOf(run, event) : std::nullopt;
            launch && gap.end - launch->endNs() > launchGapNs)
            rank.queued.append({std::max(gap.begin, launch->endNs()), gap.end});
        any.add(part);
        const Work work = workOf[event.type.index()];
        if (work == Work::Copy)
            continue;
        // All earlier events began before this one, so the other kind runs without a break until its cover ends.
        const TimeRange added = (work == Work::Compute ? compute : communication).add(part);
        const TimeRange both{added.begin, std::min(added.end, (work == Work::Compute ? communication : compute).until)};
        if (!both.empty()) {
            time.overlapNs += both.length();
            appendClosingGap(rank.hidden, both);
        }
        if (work == Work::Compute && keepsCompute && !added.empty())
            appendClosingGap(found.computing, added);
        if (work == Work::Communication && range.contains(event.range()))
            found.kernels.push_back(event);
    }
    time.pausedNs += rank.pauses.lengthWithin({std::max(any.until, time.span.begin), time.span.end});
    time.computeNs = compute.totalNs;
    time.communicationNs = communication.totalNs;
    time.copyNs = any.totalNs - time.computeNs - time.exposedNs();
    time.idleNs = time.span.length() - any.totalNs - time.pausedNs;
    rank.kernels = found.kernels.size();
    return found;
}

/// From the first of a process's MPI calls and OpenMP regions to the last.
TimeRange parallelSpan(std::span<const Lane* const> lanes)
{
    TimeRange span{TimeRange::all().end, TimeRange::all().begin};
    for (const Lane* lane : lanes) {
        for (const Row& row :
             lane->kind == LaneKind::Mpi || lane->kind == LaneKind::OpenMp ? lane->rows : std::span<const Row>())
            span = row.empty() ? span : span.united(row.range());
    }
    return span;
}

} // namespace

const std::vector<std::vector<const Lane*>>& lanesByProcess(const Run& run)
{
    return run.derived.get<std::vector<std::vector<const Lane*>>>(
        [&] {
            std::vector<std::vector<const Lane*>> lanes(run.processes.size());
            for (const Lane& lane : run.lanes)
                lanes[lane.process.index()].push_back(&lane);
            return lanes;
        },
        "by process");
}

Ranks readRanks(const Run& run, TimeRange range, const IsCancelled& cancelled)
{
    const std::vector<Work> workOf = workByType(run);
    const Coverage& coverage = Coverage::of(run);
    std::vector<Worker> workers(coverage.workers().begin(), coverage.workers().end());
    std::vector<bool> isSeen(run.processes.size());
    for (const Worker& worker : workers)
        isSeen[worker.process.index()] = true;
    for (std::size_t i = 0; i < isSeen.size(); ++i) {
        if (const TimeRange span = parallelSpan(lanesByProcess(run)[i]); !isSeen[i] && !span.empty())
            workers.push_back({.process = ProcessId(i), .span = span});
    }

    Ranks ranks = run.digests;
    isSeen.assign(isSeen.size(), false);
    for (const Worker& worker : workers) {
        if (cancelled && cancelled())
            return {};
        const TimeRange span = worker.span.intersected(range);
        if (span.empty())
            continue;
        const std::vector<const Lane*>& lanes = lanesByProcess(run)[worker.process.index()];
        RankDigest rank{.time = {worker.process, worker.device, span},
                        .pauses = coverage.gaps(worker.process).notIdle,
                        .slowed = coverage.sampled(worker.process).united(coverage.detailed(worker.process))};
        // What belongs to the process goes to the first of its GPUs.
        const bool isFirst = !isSeen[worker.process.index()];
        isSeen[worker.process.index()] = true;
        const bool hasMpi = isFirst && std::ranges::count(lanes, LaneKind::Mpi, &Lane::kind) > 0;
        const Sweep found = worker.device.valid() ? sweep(run, worker.rows, range, workOf, hasMpi, rank) : Sweep();
        ExchangeList exchanges;
        readKernelExchanges(run, lanes, found.kernels, isFirst ? range : TimeRange(), exchanges);
        if (hasMpi) {
            const auto [inCalls, peerlessNs] = readMpiExchanges(run, lanes, range, exchanges);
            rank.time.peerlessNs = peerlessNs;
            rank.time.mpiNs = inCalls.length();
            rank.hidden = rank.hidden.united(inCalls.without(inCalls.without(found.computing)));
        }
        exchanges.moveTo(rank);
        ranks.push_back(std::make_shared<const RankDigest>(std::move(rank)));
    }
    // A process without a rank comes last.
    std::ranges::stable_sort(
        ranks, {}, [&](const auto& rank) { return static_cast<std::uint32_t>(run[rank->time.process].rank); });
    return ranks;
}

} // namespace wg
