#include "core/analysis/screen/range_projection.h"

#include "core/analysis/screen/carried_ranges.h"
#include "core/store/intake/lane_builder.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr std::size_t launchesPerBatch = 1 << 16;
constexpr std::uint32_t idsPerBatch = 1 << 21;
constexpr TimeRange nothing{INT64_MAX, INT64_MIN};

struct Launch {
    TimeNs timeNs = 0;
    std::uint32_t correlation = 0;
    std::uint32_t thread = 0;
    DeviceId device; ///< None until some of its work is found.
    TimeRange work = nothing;
};

/// Launches whose correlation ids are close enough together to be looked up in an array.
struct Batch {
    std::vector<Launch> launches;
    std::uint32_t firstId = UINT32_MAX;
    std::uint32_t lastId = 0;
};

Batch nextBatch(const Run& run, MergedCursor& calls)
{
    Batch batch;
    for (; !calls.atEnd() && batch.launches.size() < launchesPerBatch; calls.next()) {
        const Event call = calls.event();
        if (call.correlation == 0 || !submitsWork(run[call.type].call))
            continue;
        const std::uint32_t firstId = std::min(batch.firstId, call.correlation);
        const std::uint32_t lastId = std::max(batch.lastId, call.correlation);
        if (lastId - firstId >= idsPerBatch)
            break;
        batch.firstId = firstId;
        batch.lastId = lastId;
        batch.launches.push_back({call.startNs, call.correlation, run[run[call.type].lane].number});
    }
    return batch;
}

void findWork(std::span<const Lane* const> gpuLanes, Batch& batch)
{
    std::vector<std::uint32_t> slots(std::size_t{batch.lastId - batch.firstId} + 1, UINT32_MAX);
    for (std::uint32_t i = 0; i < batch.launches.size(); ++i)
        slots[batch.launches[i].correlation - batch.firstId] = i;
    const auto findIn = [&](const Block& block, DeviceId device) {
        const auto ids = block.correlations();
        for (std::size_t i = 0; i < ids.size(); ++i) {
            const std::uint32_t offset = ids[i] - batch.firstId;
            if (offset >= slots.size() || slots[offset] == UINT32_MAX)
                continue;
            Launch& launch = batch.launches[slots[offset]];
            launch.device = device;
            launch.work = launch.work.united({block.startNs(i), block.endNs(i)});
        }
    };
    for (const Lane* lane : gpuLanes) {
        for (const Row& row : lane->rows) {
            for (const Row::Part& part : row.parts()) {
                if (part.block->mayHoldCorrelations(batch.firstId, batch.lastId))
                    findIn(*part.block, lane->device);
            }
        }
    }
}

/// Walks one row of ranges beside the thread's launches.
class RowProjector {
public:
    RowProjector(const Row& row, std::size_t depth, std::map<DeviceId, LaneBuilder>& out)
        : m_ranges(row.from(TimeRange::all().begin)), m_depth(depth), m_out(out)
    {
        load();
    }

    void add(const Launch& launch)
    {
        while (launch.timeNs >= m_range.endNs()) {
            finishRange();
            m_ranges.next();
            load();
        }
        if (launch.timeNs < m_range.startNs)
            return;
        for (Launch& known : m_work) {
            if (known.device == launch.device) {
                known.work = known.work.united(launch.work);
                return;
            }
        }
        m_work.push_back(launch);
    }

    void finishRange()
    {
        for (const Launch& all : m_work)
            m_out[all.device].add({all.work.begin, all.work.length(), m_range.type, all.correlation}, m_depth);
        m_work.clear();
    }

private:
    void load() { m_range = m_ranges.atEnd() ? Event{.startNs = INT64_MAX} : m_ranges.event(); }

    Row::Cursor m_ranges;
    Event m_range;
    std::size_t m_depth;
    std::map<DeviceId, LaneBuilder>& m_out;
    std::vector<Launch> m_work; ///< Of the present range, one for each GPU.
};

/// All of a process's threads are projected in one pass over its launches, so that many threads cost no more.
class ProcessProjector {
public:
    void addLane(const Lane& lane, LaneId id)
    {
        if (lane.isGpu())
            m_gpuLanes.push_back(&lane);
        if (lane.kind == LaneKind::Calls)
            m_callLanes.push_back(&lane);
        if (lane.kind != LaneKind::Ranges && lane.kind != LaneKind::Spans && lane.kind != LaneKind::Operators &&
            lane.kind != LaneKind::Modules)
            return;
        for (std::size_t depth = 0; depth < lane.rows.size(); ++depth)
            m_byThread[lane.number].emplace_back(lane.rows[depth], depth, m_builders[id]);
    }

    /// False if it was cancelled.
    bool project(const Run& run, const Process& process, const std::function<bool()>& cancelled)
    {
        std::vector<const Row*> rows;
        for (const Lane* lane : m_callLanes) {
            const bool isNeeded = m_byThread.contains(lane->number) ||
                                  (process.runsAutograd(lane->number) && m_byThread.contains(process.pid));
            for (const Row& row : isNeeded ? lane->rows : std::span<const Row>())
                rows.push_back(&row);
        }
        for (MergedCursor calls(rows, TimeRange::all().begin); !calls.atEnd();) {
            if (cancelled && cancelled())
                return false;
            Batch batch = nextBatch(run, calls);
            if (!batch.launches.empty())
                findWork(m_gpuLanes, batch);
            std::erase_if(batch.launches, [](const Launch& launch) { return !launch.device.valid(); });
            for (auto begin = batch.launches.begin(); begin != batch.launches.end();) {
                const std::uint32_t thread = begin->thread;
                const auto end = std::find_if(begin, batch.launches.end(),
                                              [&](const Launch& launch) { return launch.thread != thread; });
                addTo(thread, {begin, end});
                if (process.runsAutograd(thread) && thread != process.pid)
                    addTo(process.pid, {begin, end});
                begin = end;
            }
        }
        return true;
    }

    void finish(std::vector<ProjectedLane>& projected)
    {
        for (auto& [thread, projectors] : m_byThread)
            std::ranges::for_each(projectors, &RowProjector::finishRange);
        for (auto& [lane, builders] : m_builders) {
            for (auto& [device, builder] : builders) {
                std::vector<Row> rows = builder.snapshot();
                std::erase_if(rows, [](const Row& row) { return row.empty(); });
                projected.push_back({lane, device, std::move(rows)});
            }
        }
    }

private:
    void addTo(std::uint32_t thread, std::span<const Launch> launches)
    {
        const auto found = m_byThread.find(thread);
        for (RowProjector& projector : found != m_byThread.end() ? found->second : std::span<RowProjector>()) {
            for (const Launch& launch : launches)
                projector.add(launch);
        }
    }

    std::vector<const Lane*> m_gpuLanes;
    std::vector<const Lane*> m_callLanes;
    std::map<LaneId, std::map<DeviceId, LaneBuilder>> m_builders;
    std::map<std::uint32_t, std::vector<RowProjector>> m_byThread;
};

} // namespace

std::vector<ProjectedLane> projectRanges(const Run& run, const std::function<bool()>& cancelled)
{
    std::vector<ProcessProjector> processes(run.processes.size());
    for (std::size_t index = 0; index < run.lanes.size(); ++index)
        processes[run.lanes[index].process.index()].addLane(run.lanes[index], LaneId(index));
    std::vector<ProjectedLane> projected;
    for (std::size_t index = 0; index < processes.size(); ++index) {
        ProcessProjector projector = std::move(processes[index]);
        if (!projector.project(run, run.processes[index], cancelled))
            return {};
        projector.finish(projected);
    }
    std::ranges::stable_sort(projected, {}, &ProjectedLane::source);
    carryOperatorRanges(run, projected);
    return projected;
}

} // namespace wg
