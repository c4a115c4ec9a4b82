#include "core/store/intake/event_intake.h"

#include "core/base/system/file.h"

#include <fmt/format.h>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t maxLanes = 1 << 20;

/// Packs small enums and flags into one word of a key.
std::uint32_t pack(auto... fields)
{
    std::uint32_t word = 0;
    ((word = word << 6 | (static_cast<std::uint32_t>(fields) & 63)), ...);
    return word;
}

/// A value from a later release reads as the first one, which is the most general.
template <class Enum>
Enum known(Enum value, Enum last)
{
    return value <= last ? value : Enum{};
}

std::string transferName(const EventType& type, bool isMigration)
{
    constexpr std::array names{"Copy",         "Copy to GPU",       "Copy to host", "Copy on GPU",
                               "Copy on host", "Copy between GPUs", "Memset"};
    if (isMigration)
        return type.transfer == TransferKind::HostToDevice ? "Page migration to GPU"
               : type.transfer == TransferKind::Peer       ? "Page migration between GPUs"
                                                           : "Page migration to host";
    const bool pageable = type.from == MemoryKind::Pageable || type.to == MemoryKind::Pageable;
    return std::string(names.at(static_cast<std::size_t>(type.transfer))) + (pageable ? " (pageable)" : "");
}

LaneKind laneKindOf(RangeKind kind)
{
    switch (kind) {
    case RangeKind::Spanning:
        return LaneKind::Spans;
    case RangeKind::Operator:
    case RangeKind::Python:
        return LaneKind::Operators;
    case RangeKind::Module:
        return LaneKind::Modules;
    case RangeKind::MpiCall:
    case RangeKind::MpiRequest:
        return LaneKind::Mpi;
    case RangeKind::OpenMpRegion:
    case RangeKind::OpenMpWait:
        return LaneKind::OpenMp;
    case RangeKind::Setup:
    case RangeKind::FullQueue:
        return LaneKind::Setup;
    default:
        return LaneKind::Ranges;
    }
}

/// GCC makes a function of each region, such as "solve(int) [clone ._omp_fn.0]" or "main._omp_fn.1".
std::string regionName(const FrameRecord& frame)
{
    const std::string function =
        frame.function.substr(0, std::min(frame.function.find('('), frame.function.find("._omp_fn")));
    if (frame.line == 0)
        return fmt::format("{} ({}+{:#x})", function, fileName(frame.module), frame.address);
    return fmt::format("{} ({}:{})", function, fileName(frame.file), frame.line);
}

/// A long pause arrives in pieces, each beginning where its process's last one ended.
void addPause(std::vector<Pause>& pauses, const Pause& pause)
{
    constexpr std::ptrdiff_t mostOtherProcesses = 1024;
    for (auto at = pauses.end(); at != pauses.begin() && pauses.end() - at <= mostOtherProcesses;) {
        if ((--at)->process != pause.process)
            continue;
        if (at->name != pause.name || at->range.end != pause.range.begin)
            break;
        at->range.end = pause.range.end;
        return;
    }
    pauses.push_back(pause); // publish() sorts them.
}

/// Keeps what is done once for a type out of the loop over all records.
[[gnu::noinline]] EventType apart(const auto& describe)
{
    return describe();
}

} // namespace

template <class Describe>
[[gnu::always_inline]] inline void EventIntake::add(const Key& key, const auto& record, Event event, std::size_t row,
                                                    const Describe& describe)
{
    const TimeRange range = m_catalog.range(record.startNs, record.durationNs);
    m_run.span = m_run.span.united(range);
    if (!keeps(range))
        return;
    RouteTable& routes = std::is_same_v<decltype(record), const RangeRecord&> ? m_rangeRoutes : m_routes;
    RouteTable::Route route = routes.find(key);
    if (!route.type.valid()) [[unlikely]] {
        const EventType type = apart(describe);
        route = {TypeId(m_run.types.append(type)), type.lane};
        routes.insert(key, route);
    }
    event.startNs = range.begin;
    event.durationNs = record.durationNs;
    event.type = route.type;
    GrowingLane& growing = m_lanes[route.lane.index()];
    growing.builder.add(event, row);
    growing.earliestChangeNs = std::min(growing.earliestChangeNs, range.begin);
    ++m_run.eventCount;
}

EventType EventIntake::gpuType(SourceIds& source, EventKind kind, const auto& record)
{
    const DeviceId device = m_catalog.device(source, record.device);
    return {.kind = kind,
            .lane = streamLane(source.process, device, record.stream, record.inGraph),
            .stack = source.stack(record.stack),
            .arguments = source.arguments(record.arguments),
            .device = device,
            .stream = record.stream,
            .inGraph = record.inGraph};
}

void EventIntake::add(SourceIds& source, const KernelRecord& record)
{
    const Key key{source.process.index(),
                  pack(record.inGraph, record.replayed, EventKind::Kernel),
                  record.arguments,
                  record.shape,
                  record.device,
                  record.stream,
                  record.stack};
    add(key, record, {.correlation = record.correlation}, 0, [&] {
        EventType type = gpuType(source, EventKind::Kernel, record);
        type.kernel = m_catalog.kernel(source, record.shape, type.device);
        type.name = m_run[type.kernel].shortName;
        type.replayed = record.replayed;
        return type;
    });
}

void EventIntake::add(SourceIds& source, const TransferRecord& record)
{
    const Key key{source.process.index(),
                  pack(record.migration, record.inGraph, EventKind::Transfer),
                  record.arguments,
                  pack(record.kind, record.from, record.to),
                  record.device,
                  record.stream,
                  record.stack};
    add(key, record, {.correlation = record.correlation, .bytes = record.bytes}, 0, [&] {
        EventType type{.kind = EventKind::Transfer, .device = m_catalog.device(source, record.device)};
        if (record.migration)
            type.lane = lane(LaneKind::Migrations, source.process, type.device, 0);
        else
            type = gpuType(source, EventKind::Transfer, record);
        type.transfer = known(record.kind, TransferKind::Memset);
        type.from = known(record.from, MemoryKind::Managed);
        type.to = known(record.to, MemoryKind::Managed);
        type.name = m_catalog.string(transferName(type, record.migration));
        return type;
    });
}

void EventIntake::add(SourceIds& source, const CallRecord& record)
{
    const Key key{source.process.index(), pack(EventKind::Call), record.arguments, record.name,
                  record.thread,          record.stack};
    add(key, record, {.correlation = record.correlation, .bytes = record.awaits}, 0, [&] {
        const StringId name = source.string(record.name);
        return EventType{.kind = EventKind::Call,
                         .name = name,
                         .lane = lane(LaneKind::Calls, source.process, {}, record.thread),
                         .stack = source.stack(record.stack),
                         .arguments = source.arguments(record.arguments),
                         .call = callKind(m_run[name])};
    });
}

void EventIntake::add(SourceIds& source, const RangeRecord& record)
{
    if (record.kind == RangeKind::Pause) {
        const Pause pause{m_catalog.range(record.startNs, record.durationNs), source.process,
                          source.string(record.name)};
        if (!keeps(pause.range))
            return;
        addPause(m_run.pauses, pause);
        m_run.span = m_run.span.united(pause.range);
        return;
    }
    if (leftOutName.valid() && source.string(record.name) == leftOutName)
        return;
    const Key key{source.process.index(), pack(record.kind, EventKind::Range),
                  record.arguments,       record.name,
                  record.thread,          record.stack};
    add(key, record, {.correlation = record.sequence, .bytes = record.bytes}, record.depth, [&] {
        const StackId stack = source.stack(record.stack);
        const bool isPlaced = record.kind == RangeKind::OpenMpRegion && stack.valid();
        return EventType{.kind = EventKind::Range,
                         .name = isPlaced ? m_catalog.string(regionName(m_run[m_run[stack].frame]))
                                          : source.string(record.name),
                         .lane = lane(laneKindOf(record.kind), source.process, {}, record.thread),
                         .stack = stack,
                         .arguments = source.arguments(record.arguments),
                         .range = known(record.kind, RangeKind::OpenMpWait)};
    });
}

void EventIntake::add(SourceIds& source, const HostSampleRecord& record)
{
    const Key key{source.process.index(), pack(record.waiting, EventKind::HostSample), 0, record.stack, record.thread};
    add(key, record, {}, 0, [&] {
        const StackId stack = source.stack(record.stack);
        return EventType{.kind = EventKind::HostSample,
                         .name = m_catalog.string(stack.valid() ? m_run[m_run[stack].frame].function : ""),
                         .lane = lane(LaneKind::HostSamples, source.process, {}, record.thread),
                         .stack = stack,
                         .waiting = record.waiting};
    });
}

template <class Record>
[[gnu::flatten]] void EventIntake::addAll(SourceIds& source, std::span<const Record> records)
{
    for (const Record& record : records)
        add(source, record);
}

template void EventIntake::addAll(SourceIds&, std::span<const KernelRecord>);
template void EventIntake::addAll(SourceIds&, std::span<const TransferRecord>);
template void EventIntake::addAll(SourceIds&, std::span<const CallRecord>);
template void EventIntake::addAll(SourceIds&, std::span<const RangeRecord>);
template void EventIntake::addAll(SourceIds&, std::span<const HostSampleRecord>);

LaneId EventIntake::lane(LaneKind kind, ProcessId process, DeviceId device, std::uint32_t number)
{
    if (const auto found = m_laneIds.find({kind, process, device, number}); found != m_laneIds.end())
        return found->second;
    if (m_lanes.size() >= maxLanes)
        throw MalformedRecord{"goes past the limit of 1,048,576 lanes"};
    const LaneId id(m_lanes.size());
    m_lanes.push_back({LaneBuilder(&m_spareRows)});
    m_run.lanes.push_back({kind, process, device, number, {}});
    if (device.valid())
        m_run.devices[device.index()].lanes.push_back(id);
    m_laneIds[{kind, process, device, number}] = id;
    return id;
}

LaneId EventIntake::streamLane(ProcessId process, DeviceId device, std::uint32_t stream, bool inGraph)
{
    if (m_laneIds.contains({LaneKind::Stream, process, device, stream}))
        return lane(LaneKind::Stream, process, device, stream);
    std::size_t& count = m_streamLaneCounts[{process, device}];
    if (inGraph || count >= maxStreamLanes)
        return lane(LaneKind::OtherStreams, process, device, 0);
    ++count;
    return lane(LaneKind::Stream, process, device, stream);
}

void EventIntake::beginBusyUpdates(std::launch policy)
{
    BusyUpdates updates;
    for (std::size_t i = 0; i < m_lanes.size(); ++i) {
        Lane& changed = m_run.lanes[i];
        if (!changed.isGpu() || m_lanes[i].earliestChangeNs == INT64_MAX)
            continue;
        changed.rows = m_lanes[i].builder.snapshot();
        TimeNs& earliestNs = updates[changed.device].earliestChangeNs;
        earliestNs = std::min(earliestNs, std::exchange(m_lanes[i].earliestChangeNs, INT64_MAX));
    }
    endBusyUpdates();
    for (auto& [device, update] : updates) {
        for (const Row* row : m_run.gpuRows(device))
            update.rows.push_back(*row);
        update.index = m_run[device].busy;
    }
    m_eventsAtLastUpdate = m_run.eventCount;
    m_busyUpdates = std::async(policy, [updates = std::move(updates), types = m_run.types]() mutable {
        for (auto& [device, update] : updates) {
            std::vector<const Row*> rows;
            for (const Row& row : update.rows)
                rows.push_back(&row);
            update.index.update({rows, types}, update.earliestChangeNs);
        }
        return std::move(updates);
    });
}

void EventIntake::endBusyUpdates()
{
    for (auto& [device, update] : m_busyUpdates.valid() ? m_busyUpdates.get() : BusyUpdates())
        m_run.devices[device.index()].busy = std::move(update.index);
}

void EventIntake::workAhead()
{
    constexpr std::uint64_t eventsPerUpdate = 1 << 19;
    if (m_run.eventCount - m_eventsAtLastUpdate >= eventsPerUpdate)
        beginBusyUpdates(std::launch::async | std::launch::deferred);
}

void EventIntake::publish()
{
    const auto beginOf = [](const Pause& pause) { return pause.range.begin; };
    if (!std::ranges::is_sorted(m_run.pauses, {}, beginOf))
        std::ranges::stable_sort(m_run.pauses, {}, beginOf);
    for (std::size_t i = 0; i < m_lanes.size(); ++i) {
        if (!m_run.lanes[i].isGpu() && std::exchange(m_lanes[i].earliestChangeNs, INT64_MAX) != INT64_MAX)
            m_run.lanes[i].rows = m_lanes[i].builder.snapshot();
    }
    beginBusyUpdates(std::launch::deferred);
    endBusyUpdates();
}

std::uint64_t EventIntake::leftOut() const
{
    std::uint64_t count = 0;
    for (const GrowingLane& growing : m_lanes)
        count += growing.builder.leftOut();
    return count;
}

} // namespace wg
