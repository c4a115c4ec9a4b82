#include "core/model/coverage.h"

#include "core/store/type_sums.h"

#include <set>

namespace wg {
namespace {

constexpr TimeRange never{TimeRange::all().end, TimeRange::all().begin};

void appendTo(std::vector<TimeRange>& list, const IntervalSet& set)
{
    list.insert(list.end(), set.ranges().begin(), set.ranges().end());
}

/// A query of the busy index sweeps thousands of events, and a run can have as many pauses. A pause holds few.
DurationNs busyDuring(const Run& run, DeviceId device, std::span<const Row* const> rows, TimeRange range)
{
    std::size_t count = 0;
    DurationNs onlyNs = 0;
    for (const Row* row : rows) {
        for (Row::Cursor at = row->from(range.begin); count < 2 && !at.atEnd() && at.startNs() < range.end; at.next()) {
            onlyNs = at.event().range().intersected(range).length();
            ++count;
        }
    }
    return count < 2 ? onlyNs : run.busyTime(device, range).anyNs;
}

/// What a kernel launches has no record, and its stream's next work waits for it. So it may run until then.
std::vector<TimeRange> afterDeviceLaunches(const Run& run, const Worker& worker, TimeNs processEndNs)
{
    std::vector<TimeRange> ranges;
    for (const Row* row : worker.rows) {
        std::optional<TimeNs> sinceNs;
        row->forEach(TimeRange::all(), [&](const Event& event) {
            if (sinceNs)
                ranges.push_back({*sinceNs, event.startNs});
            const KernelId kernel = run[event.type].kernel;
            sinceNs =
                kernel.valid() && run[kernel].shape.launchesWork != 0 ? std::optional(event.endNs()) : std::nullopt;
        });
        if (sinceNs)
            ranges.push_back({*sinceNs, processEndNs});
    }
    return ranges;
}

} // namespace

const Coverage& Coverage::of(const Run& run)
{
    return run.derived.get<Coverage>([&] { return Coverage(run); });
}

Coverage::Coverage(const Run& run)
    : m_run(run), m_workSpans(run.devices.size()), m_lifetimes(run.processes.size(), never)
{
    findWorkers();
    findProcessGaps();

    std::vector<std::vector<ProcessId>> users(run.devices.size());
    for (const Worker& worker : m_workers)
        users[worker.device.index()].push_back(worker.process);
    for (const std::vector<ProcessId>& processes : users)
        m_devices.push_back(jointGaps(processes));
    m_unobserved = jointGaps(m_cudaProcesses).unobserved;
}

void Coverage::findWorkers()
{
    // A process without a rank comes last.
    std::map<std::tuple<std::uint32_t, ProcessId, DeviceId>, Worker> workers;
    std::set<ProcessId> cudaProcesses;
    for (const Lane& lane : m_run.lanes) {
        for (const Row& row : lane.rows) {
            if (row.empty())
                continue;
            TimeRange& lifetime = m_lifetimes[lane.process.index()];
            lifetime = lifetime.united(row.range());
            if (lane.isGpu() || lane.kind == LaneKind::Calls)
                cudaProcesses.insert(lane.process);
            if (!lane.isGpu() || lane.kind == LaneKind::Migrations)
                continue;
            const std::tuple key(static_cast<std::uint32_t>(m_run[lane.process].rank), lane.process, lane.device);
            Worker& worker = workers.try_emplace(key, Worker{lane.process, lane.device, {}, never}).first->second;
            worker.rows.push_back(&row);
            worker.span = worker.span.united(row.range());
            for (const Row::Part& part : row.parts())
                accumulate(worker.workNs, part.whole.busyNs);
        }
    }
    for (auto& [key, worker] : workers) {
        std::optional<TimeRange>& span = m_workSpans[worker.device.index()];
        span = span.value_or(worker.span).united(worker.span);
        m_workers.push_back(std::move(worker));
    }
    for (const Lane& lane : m_run.lanes) {
        for (const Row& row : lane.rows) {
            if (lane.kind != LaneKind::Migrations || row.empty())
                continue;
            if (std::optional<TimeRange>& span = m_workSpans[lane.device.index()])
                span = span->united(row.range());
        }
    }
    // One whose work was not captured, or was lost, still used CUDA.
    for (const Pause& pause : m_run.pauses) {
        if (m_run[pause.process].cuptiVersion != 0)
            cudaProcesses.insert(pause.process);
    }
    for (const Loss& loss : m_run.losses)
        cudaProcesses.insert(loss.process);
    m_cudaProcesses.assign(cudaProcesses.begin(), cudaProcesses.end());
    for (std::size_t i = 0; cudaProcesses.empty() && i < m_run.processes.size(); ++i)
        m_cudaProcesses.emplace_back(i);
    // These two collectors record a process whether or not it starts CUDA.
    m_cudaProcessCount = m_run.asked("mpi") || m_run.asked("openmp") ? cudaProcesses.size() : m_cudaProcesses.size();
}

void Coverage::findProcessGaps()
{
    struct Lists {
        std::vector<TimeRange> paused, partlyLost, whollyLost, sampled, detailed;
    };
    std::vector<Lists> lists(m_run.processes.size());
    const auto add = [&](ProcessId process, std::vector<TimeRange> Lists::* list, TimeRange range) {
        (lists[process.index()].*list).push_back(range);
        m_lifetimes[process.index()] = m_lifetimes[process.index()].united(range);
    };
    for (const Pause& pause : m_run.pauses)
        add(pause.process, &Lists::paused, pause.range);
    for (const Loss& loss : m_run.losses) {
        add(loss.process, losesEverything(loss.cause) ? &Lists::whollyLost : &Lists::partlyLost, loss.range);
    }
    if (std::ranges::any_of(m_run.kernels, [](const Kernel& kernel) { return kernel.shape.launchesWork != 0; })) {
        for (const Worker& worker : m_workers) {
            for (const TimeRange range : afterDeviceLaunches(m_run, worker, m_lifetimes[worker.process.index()].end))
                add(worker.process, &Lists::partlyLost, range);
        }
    }
    for (const SampleInterval& interval : m_run.sampleIntervals)
        lists[interval.process.index()].sampled.push_back(interval.range);
    std::set<std::pair<ProcessId, StringId>> hasLaterPiece;
    for (std::size_t i = m_run.phases.size(); i-- > 0;) {
        const CapturePhase& phase = m_run.phases[i];
        const bool isLast = hasLaterPiece.emplace(phase.process, phase.collector).second;
        Lists& its = lists[phase.process.index()];
        (m_run[phase.collector] == "hotspots" ? its.sampled : its.detailed)
            .push_back({phase.range.begin,
                        isLast && phase.goesOn ? std::max(m_run.span.end, phase.range.end) : phase.range.end});
    }

    for (Lists& each : lists) {
        if (m_run.asked("stacks") && !m_run.isPlanned("stacks")) // Older recordings have no phases.
            each.detailed = {m_run.span};
        Gaps gaps{.paused = IntervalSet(std::move(each.paused))};
        gaps.unobserved = gaps.paused.united(IntervalSet(std::move(each.whollyLost)));
        gaps.notIdle = gaps.unobserved.united(IntervalSet(std::move(each.partlyLost)));
        gaps.unknown = gaps.notIdle.without(gaps.paused);
        m_processes.push_back(std::move(gaps));
        m_sampled.emplace_back(std::move(each.sampled));
        m_detailed.emplace_back(std::move(each.detailed));
    }
}

/// A process has no say outside its lifetime.
Coverage::Gaps Coverage::jointGaps(std::span<const ProcessId> processes) const
{
    const auto combine = [&](IntervalSet Gaps::* part, bool needsAll) {
        std::vector<TimeRange> inSome;
        std::vector<TimeRange> notInOne;
        for (const ProcessId process : processes) {
            appendTo(inSome, gaps(process).*part);
            if (needsAll)
                appendTo(notInOne, IntervalSet({m_lifetimes[process.index()]}).without(gaps(process).*part));
        }
        return IntervalSet(std::move(inSome)).without(IntervalSet(std::move(notInOne)));
    };
    Gaps joint{.paused = combine(&Gaps::paused, true),
               .notIdle = combine(&Gaps::notIdle, false),
               .unobserved = combine(&Gaps::unobserved, true)};
    joint.unknown = joint.notIdle.without(joint.paused);
    return joint;
}

const Worker* Coverage::busiest() const
{
    return m_workers.empty() ? nullptr : &*std::ranges::max_element(m_workers, {}, &Worker::workNs);
}

std::optional<TimeRange> Coverage::workSpan() const
{
    std::optional<TimeRange> span;
    for (const Worker& worker : m_workers)
        span = span.value_or(worker.span).united(worker.span);
    return span;
}

DurationNs Coverage::withoutWork(DeviceId device, const IntervalSet& times, TimeRange range) const
{
    const std::span<const TimeRange> parts = times.overlapping(range);
    const std::vector<const Row*> rows = parts.empty() ? std::vector<const Row*>() : m_run.gpuRows(device);
    DurationNs totalNs = 0;
    for (const TimeRange whole : parts) {
        if (const TimeRange part = whole.intersected(range); !part.empty())
            totalNs += part.length() - busyDuring(m_run, device, rows, part);
    }
    return totalNs;
}

GpuTime Coverage::gpuTime(DeviceId device, TimeRange range) const
{
    const BusyTime busy = m_run.busyTime(device, range);
    const TimeRange work = workSpan(device).value_or(TimeRange()).intersected(range);
    const Gaps& its = gaps(device);
    GpuTime time{.device = device,
                 .kernelNs = busy.kernelNs,
                 .transferNs = busy.anyNs - busy.kernelNs,
                 .outsideNs = range.length() - work.length() -
                              (its.notIdle.lengthWithin(range) - its.notIdle.lengthWithin(work)),
                 .pausedNs = withoutWork(device, its.paused, range),
                 .unknownNs = withoutWork(device, its.unknown, range)};
    time.unobservedNs = time.unknownNs == 0 ? time.pausedNs : withoutWork(device, its.unobserved, range);
    time.idleNs = range.length() - busy.anyNs - time.outsideNs - time.pausedNs - time.unknownNs;
    return time;
}

} // namespace wg
