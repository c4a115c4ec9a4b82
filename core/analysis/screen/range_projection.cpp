#include "core/analysis/screen/range_projection.h"

#include "core/store/lane_builder.h"
#include "core/store/merged_cursor.h"

namespace wg {
namespace {

constexpr std::size_t launchesPerBatch = 1 << 16;
constexpr std::uint32_t idsPerBatch = 1 << 21;
constexpr TimeRange nothing{INT64_MAX, INT64_MIN};

struct Launch {
    TimeNs timeNs = 0;
    std::uint32_t correlation = 0;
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
        batch.launches.push_back({call.startNs, call.correlation});
    }
    return batch;
}

void findWork(const Run& run, ProcessId process, Batch& batch)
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
    for (const Lane& lane : run.lanes) {
        if (!lane.isGpu() || lane.process != process)
            continue;
        for (const Row& row : lane.rows) {
            for (const Row::Part& part : row.parts()) {
                if (part.block->mayHoldCorrelations(batch.firstId, batch.lastId))
                    findIn(*part.block, lane.device);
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

std::vector<const Row*> callRowsFor(const Run& run, const Lane& ranges)
{
    const Process& process = run[ranges.process];
    std::vector<const Row*> rows;
    for (const Lane& lane : run.lanes) {
        if (lane.kind != LaneKind::Calls || lane.process != ranges.process)
            continue;
        if (lane.number == ranges.number || (process.runsAutograd(lane.number) && ranges.number == process.pid)) {
            for (const Row& row : lane.rows)
                rows.push_back(&row);
        }
    }
    return rows;
}

} // namespace

std::vector<ProjectedLane> projectRanges(const Run& run, const std::function<bool()>& cancelled)
{
    std::vector<ProjectedLane> projected;
    for (std::size_t index = 0; index < run.lanes.size(); ++index) {
        const Lane& lane = run.lanes[index];
        if (lane.kind != LaneKind::Ranges && lane.kind != LaneKind::Spans && lane.kind != LaneKind::Operators)
            continue;
        std::map<DeviceId, LaneBuilder> builders;
        std::vector<RowProjector> projectors;
        for (const Row& row : lane.rows)
            projectors.emplace_back(row, projectors.size(), builders);

        for (MergedCursor calls(callRowsFor(run, lane), TimeRange::all().begin); !calls.atEnd();) {
            if (cancelled && cancelled())
                return {};
            Batch batch = nextBatch(run, calls);
            if (!batch.launches.empty())
                findWork(run, lane.process, batch);
            std::erase_if(batch.launches, [](const Launch& launch) { return !launch.device.valid(); });
            for (RowProjector& projector : projectors) {
                for (const Launch& launch : batch.launches)
                    projector.add(launch);
            }
        }
        for (RowProjector& projector : projectors)
            projector.finishRange();
        for (auto& [device, builder] : builders) {
            std::vector<Row> rows = builder.snapshot();
            std::erase_if(rows, [](const Row& row) { return row.empty(); });
            projected.push_back({LaneId(index), device, std::move(rows)});
        }
    }
    return projected;
}

} // namespace wg
