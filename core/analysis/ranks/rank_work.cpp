#include "core/analysis/ranks/rank_work.h"

#include "core/analysis/time/summary.h"
#include "core/base/name_pattern.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

enum class Work : std::uint8_t { Copy, Compute, Communication };

/// Processes without a rank number come last.
using RankKey = std::tuple<std::uint32_t, ProcessId, DeviceId>;

std::map<RankKey, std::vector<const Row*>> rowsByRank(const Run& run)
{
    std::map<RankKey, std::vector<const Row*>> ranks;
    for (const Lane& lane : run.lanes) {
        for (const Row& row : lane.isGpu() ? lane.rows : std::span<const Row>()) {
            if (!row.empty())
                ranks[{static_cast<std::uint32_t>(run[lane.process].rank), lane.process, lane.device}].push_back(&row);
        }
    }
    return ranks;
}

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

/// A union of ranges that come in order of start.
struct Cover {
    TimeNs until = TimeRange::all().begin;
    DurationNs totalNs = 0;

    /// Returns the part that is new.
    TimeRange add(TimeRange range)
    {
        const TimeRange added{std::max(range.begin, until), range.end};
        totalNs += added.length();
        until = std::max(until, range.end);
        return added;
    }
};

void sweep(const Run& run, std::span<const Row* const> rows, TimeRange range, const std::vector<Work>& workOf,
           RankWork& rank)
{
    RankTime& time = rank.time;
    Cover any;
    Cover compute;
    Cover communication;
    for (MergedCursor at(rows, time.span.begin); !at.atEnd() && at.startNs() < time.span.end; at.next()) {
        const Event event = at.event();
        const TimeRange part = event.range().intersected(time.span);
        time.pausedNs += rank.pauses.within({std::max(any.until, time.span.begin), part.begin});
        any.add(part);
        const Work work = workOf[event.type.index()];
        if (work == Work::Copy)
            continue;
        // All earlier events began before this one, so the other kind runs without a break until its cover ends.
        const TimeRange added = (work == Work::Compute ? compute : communication).add(part);
        rank.overlap.add({added.begin, std::min(added.end, (work == Work::Compute ? communication : compute).until)});
        if (work == Work::Communication && range.contains(event.range()))
            rank.collectives.push_back({event.range(), run[event.type].name});
    }
    time.pausedNs += rank.pauses.within({std::max(any.until, time.span.begin), time.span.end});
    time.computeNs = compute.totalNs;
    time.communicationNs = communication.totalNs;
    time.overlapNs = rank.overlap.within(time.span);
    time.copyNs = any.totalNs - time.computeNs - time.exposedNs();
    time.idleNs = time.span.length() - any.totalNs - time.pausedNs;
    std::ranges::stable_sort(rank.collectives, {}, [](const Collective& collective) { return collective.range.end; });
}

} // namespace

void Stretches::add(TimeRange range)
{
    if (range.empty())
        return;
    if (m_parts.empty())
        m_parts.emplace_back(range, 0);
    else if (const auto [last, earlierNs] = m_parts.back(); range.begin > last.end)
        m_parts.emplace_back(range, earlierNs + last.length());
    else
        m_parts.back().first = last.united(range);
}

DurationNs Stretches::before(TimeNs time) const
{
    const auto later = std::ranges::partition_point(m_parts, [&](const auto& part) { return part.first.begin < time; });
    if (later == m_parts.begin())
        return 0;
    const auto& [last, earlierNs] = *(later - 1);
    return earlierNs + std::min(last.end, time) - last.begin;
}

std::size_t countRanks(const Run& run)
{
    return rowsByRank(run).size();
}

std::vector<RankWork> rankWork(const Run& run, TimeRange range, const std::function<bool()>& cancelled)
{
    const std::vector<Work> workOf = workByType(run);
    std::vector<Stretches> pauses(run.processes.size());
    for (const Pause& pause : pausesAndLosses(run))
        pauses[pause.process.index()].add(pause.range);
    std::vector<RankWork> ranks;
    for (const auto& [key, rows] : rowsByRank(run)) {
        if (cancelled && cancelled())
            return {};
        const auto [number, process, device] = key;
        TimeRange span = rows.front()->range();
        for (const Row* row : rows)
            span = span.united(row->range());
        if (span = span.intersected(range); span.empty())
            continue;
        ranks.push_back({.time = {process, device, span}, .pauses = pauses[process.index()]});
        sweep(run, rows, range, workOf, ranks.back());
    }
    return ranks;
}

} // namespace wg
