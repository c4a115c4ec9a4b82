#include "core/store/intake/memory_intake.h"

#include "core/format/names/track_names.h"

#include <bit>

namespace wg {
namespace {

/// 64 TiB, so that the sum of a hundred thousand cannot overflow.
constexpr std::int64_t mostBytes = std::int64_t{1} << 46;

std::int64_t boundedSize(std::int64_t bytes)
{
    return std::clamp<std::int64_t>(bytes, 0, mostBytes);
}

/// The end of the stream's last work from a call before this one. A stream runs its calls' work in their order.
TimeNs endOfEarlierWork(const Lane& lane, std::uint32_t correlation)
{
    TimeNs endNs = 0;
    for (const Row& row : lane.rows) {
        const auto later = std::ranges::partition_point(
            row.parts(), [&](const Row::Part& part) { return part.block->event(0).correlation < correlation; });
        if (later == row.parts().begin())
            continue;
        const Row::Part& part = *std::prev(later);
        std::size_t last = 0;
        for (std::size_t step = std::bit_floor(part.size); step > 0; step /= 2)
            last += last + step < part.size && part.block->event(last + step).correlation < correlation ? step : 0;
        endNs = std::max(endNs, part.block->endNs(last));
    }
    return endNs;
}

template <class T>
AppendOnly<T> withTimes(const AppendOnly<T>& list, TimeNs T::* time, const std::map<std::size_t, TimeNs>& times)
{
    AppendOnly<T> changed;
    for (T each : list) {
        if (const auto found = times.find(changed.size()); found != times.end())
            each.*time = found->second;
        changed.append(each);
    }
    return changed;
}

} // namespace

MemoryIntake::MemoryIntake(Run& run, Catalog& catalog, const TimeRange& kept, AddPoint addPoint)
    : m_run(run), m_catalog(catalog), m_kept(kept), m_addPoint(std::move(addPoint))
{}

std::size_t MemoryIntake::logOf(SourceIds& source, std::uint32_t ordinal)
{
    if (const auto found = m_logs.find({&source, ordinal}); found != m_logs.end())
        return found->second;
    m_run.memory.push_back({m_catalog.process(source), m_catalog.device(source, ordinal)});
    m_states.emplace_back();
    m_memoryBytes += 256 * (sizeof(Allocation) + sizeof(Release) + sizeof(TensorTotals) + sizeof(AllocationFailure));
    return m_logs[{&source, ordinal}] = m_states.size() - 1;
}

void MemoryIntake::add(SourceIds& source, const AllocationRecord& record)
{
    if (record.allocator > Allocator::Tensor || record.bytes == 0) // From a later release.
        return;
    const std::size_t log = logOf(source, record.device);
    State& state = m_states[log];
    const bool isTaken = record.bytes > 0;
    const bool isTensor = record.allocator == Allocator::Tensor;
    const Allocation allocation{m_catalog.time(record.startNs),
                                std::abs(std::clamp(record.bytes, -mostBytes, mostBytes)), record.address,
                                source.stack(record.stack), record.allocator};
    if (allocation.beginNs >= m_kept.end)
        return;
    std::optional<std::size_t> index;
    if (allocation.beginNs >= m_kept.begin) {
        addEarlier(log);
        index = isTaken ? allocate(log, allocation, record.thread) : release(log, allocation, record.thread);
    } else if (isTaken && record.address != 0) {
        state.earlier[{isTensor, record.address}] = allocation;
    } else {
        state.earlier.erase({isTensor, record.address});
    }
    if (isTensor || record.allocator == Allocator::Pinned)
        return;
    if (record.allocator == Allocator::Pool && record.correlation != 0)
        state.pooled.push_back({m_changes.size(), index, record.stream, record.correlation});
    apply(m_changes.emplace_back(Change{allocation.beginNs, log, isTaken ? allocation.bytes : -allocation.bytes}));
    m_memoryBytes += sizeof(Change) + sizeof(Pooled);
}

std::size_t MemoryIntake::allocate(std::size_t log, const Allocation& allocation, std::uint32_t thread)
{
    State& state = m_states[log];
    const Live live{static_cast<std::uint32_t>(m_run.memory[log].allocations.append(allocation)), thread};
    m_memoryBytes += sizeof(Allocation) + sizeof(Release) + 32;
    if (allocation.address == 0)
        state.withoutAddress.emplace(allocation.bytes, live);
    else if (const auto former = state.live.at(allocation.allocator == Allocator::Tensor).put(allocation.address, live))
        m_run.memory[log].releases.append({allocation.beginNs, former->index}); // Its release was not recorded.
    return live.index;
}

/// Memory that was taken before the capture began is released without our having seen it.
std::optional<std::size_t> MemoryIntake::release(std::size_t log, const Allocation& allocation, std::uint32_t thread)
{
    State& state = m_states[log];
    std::optional<Live> taken;
    if (allocation.address != 0)
        taken = state.live.at(allocation.allocator == Allocator::Tensor).take(allocation.address);
    else if (const auto [first, end] = state.withoutAddress.equal_range(allocation.bytes); first != end)
        taken = state.withoutAddress.extract(std::prev(end)).mapped();
    if (!taken)
        return std::nullopt;
    return m_run.memory[log].releases.append(
        {allocation.beginNs, taken->index, taken->thread != 0 && taken->thread != thread});
}

void MemoryIntake::addEarlier(std::size_t log)
{
    State& state = m_states[log];
    if (state.earlierTotals)
        m_run.memory[log].totals.append(*state.earlierTotals);
    state.earlierTotals.reset();
    if (state.earlier.empty())
        return;
    for (const auto& [key, allocation] : std::exchange(state.earlier, {}))
        allocate(log, allocation, 0);
}

void MemoryIntake::add(SourceIds& source, const TensorTotalsRecord& record)
{
    const std::size_t log = logOf(source, record.device);
    AppendOnly<TensorTotals>& list = m_run.memory[log].totals;
    const TimeNs timeNs = std::max(m_catalog.time(record.startNs), list.empty() ? INT64_MIN : list.back().timeNs);
    if (timeNs >= m_kept.end)
        return;
    const TensorTotals totals{std::max(timeNs, m_kept.begin), boundedSize(record.allocatedBytes),
                              boundedSize(record.reservedBytes)};
    if (timeNs < m_kept.begin) {
        m_states[log].earlierTotals = totals;
    } else {
        addEarlier(log);
        list.append(totals);
    }
    apply(m_changes.emplace_back(Change{timeNs, log, totals.allocatedBytes, totals.reservedBytes}));
    m_memoryBytes += sizeof(Change) + sizeof(TensorTotals);
}

void MemoryIntake::add(SourceIds& source, const AllocationFailureRecord& record)
{
    const TimeNs timeNs = m_catalog.time(record.startNs);
    if (record.allocator > Allocator::Tensor || !m_kept.contains(timeNs))
        return;
    const std::size_t log = logOf(source, record.device);
    m_run.memory[log].failures.append({timeNs, boundedSize(record.bytes), std::min(record.freeBytes, mostBytes),
                                       source.stack(record.stack), record.allocator});
    m_memoryBytes += sizeof(AllocationFailure);
}

void MemoryIntake::apply(const Change& change)
{
    Share& share = m_states[change.log].share;
    const Share before = share;
    const auto bytes = static_cast<double>(change.bytes);
    if (change.reservedBytes >= 0)
        share = {bytes, static_cast<double>(change.reservedBytes), true};
    else if (share.hasTotals)
        return;
    else
        share.allocated = std::max(share.allocated + bytes, 0.0);
    const DeviceId device = m_run.memory[change.log].device;
    Share& sum = m_sums[device];
    sum.allocated += share.allocated - before.allocated;
    sum.reserved += share.reserved - before.reserved;
    m_addPoint(m_catalog.track(track::memoryAllocated, device), change.timeNs, static_cast<float>(sum.allocated));
    if (share.reserved != before.reserved)
        m_addPoint(m_catalog.track(track::memoryReserved, device), change.timeNs, static_cast<float>(sum.reserved));
}

void MemoryIntake::followStreams(std::size_t log)
{
    MemoryLog& memory = m_run.memory[log];
    std::map<std::uint32_t, const Lane*> streams;
    for (const LaneId id : m_run[memory.device].lanes) {
        if (const Lane& lane = m_run[id]; lane.kind == LaneKind::Stream && lane.process == memory.process)
            streams[lane.number] = &lane;
    }
    std::map<std::size_t, TimeNs> allocated;
    std::map<std::size_t, TimeNs> released;
    // A failure comes after all that was asked for before it.
    std::map<std::size_t, TimeNs> failed;
    TimeNs latestNs = INT64_MIN;
    const auto placeFailuresBefore = [&](TimeNs time) {
        for (std::size_t i = failed.size(); i < memory.failures.size() && memory.failures[i].timeNs < time; ++i)
            failed[i] = std::max(memory.failures[i].timeNs, latestNs);
    };
    for (const Pooled& pooled : std::exchange(m_states[log].pooled, {})) {
        Change& change = m_changes[pooled.change];
        placeFailuresBefore(change.timeNs);
        if (const auto stream = streams.find(pooled.stream); stream != streams.end() && change.timeNs >= m_kept.begin)
            change.timeNs = std::max(change.timeNs, endOfEarlierWork(*stream->second, pooled.correlation));
        latestNs = std::max(latestNs, change.timeNs);
        if (pooled.index)
            (change.bytes > 0 ? allocated : released)[*pooled.index] = change.timeNs;
    }
    placeFailuresBefore(INT64_MAX);
    memory.failures = withTimes(memory.failures, &AllocationFailure::timeNs, failed);
    memory.allocations = withTimes(memory.allocations, &Allocation::beginNs, allocated);
    memory.releases = withTimes(memory.releases, &Release::timeNs, released);
}

void MemoryIntake::finish()
{
    bool hasMoved = false;
    for (std::size_t log = 0; log < m_states.size(); ++log) {
        addEarlier(log);
        m_states[log].share = {};
        if (!m_states[log].pooled.empty()) {
            followStreams(log);
            hasMoved = true;
        }
    }
    std::deque<Change> changes = std::exchange(m_changes, {});
    if (!hasMoved)
        return;
    for (Track& each : m_run.tracks) {
        if (each.name == track::memoryAllocated || each.name == track::memoryReserved)
            each.points = {};
    }
    m_sums.clear();
    std::ranges::stable_sort(changes, {}, &Change::timeNs);
    for (const Change& change : changes)
        apply(change);
}

} // namespace wg
