#pragma once

#include "core/store/intake/catalog.h"
#include "core/store/intake/lane_builder.h"
#include "core/store/intake/route_table.h"

#include <future>

namespace wg {

/// Gives each trace record its event type and lane. This is the hot path of opening a recording: after the first
/// record of a type it costs one table lookup and one append.
class EventIntake {
public:
    /// A process gets this many Stream lanes on a GPU; further streams share the OtherStreams lane.
    static constexpr std::size_t maxStreamLanes = 48;

    /// Over all lanes, beside the first row of each. A row takes up to a kilobyte, however little it holds.
    static constexpr std::size_t maxExtraRows = 1 << 18;

    EventIntake(Run& run, Catalog& catalog, TimeRange kept) : m_run(run), m_catalog(catalog), m_kept(kept) {}

    /// Whether something at these times is in the part of the run that is being read.
    bool keeps(TimeRange range) const { return range.begin < m_kept.end && range.end >= m_kept.begin; }

    /// Takes the records of kernels, transfers, calls, ranges or host samples.
    template <class Record>
    void addAll(SourceIds& source, std::span<const Record> records);

    /// Call it between chunks. After many events it has a second thread work on the busy indexes, so that publish()
    /// stays quick.
    void workAhead();

    /// Brings the run's lanes and busy indexes up to date.
    void publish();

    /// Events that overlapped too many others to be given a row.
    std::uint64_t leftOut() const;

    StringId leftOutName; ///< Ranges of this name are skipped.

private:
    using Key = RouteTable::Key;

    /// All that it takes to update one GPU's busy index, shared with nothing that changes.
    struct BusyUpdate {
        TimeNs earliestChangeNs = INT64_MAX;
        std::vector<Row> rows;
        BusyIndex index;
    };
    using BusyUpdates = std::map<DeviceId, BusyUpdate>;

    void beginBusyUpdates(std::launch policy);
    void endBusyUpdates();

    void add(SourceIds& source, const KernelRecord& record);
    void add(SourceIds& source, const TransferRecord& record);
    void add(SourceIds& source, const CallRecord& record);
    void add(SourceIds& source, const RangeRecord& record);
    void add(SourceIds& source, const HostSampleRecord& record);
    template <class Describe>
    void add(const Key& key, const auto& record, Event event, std::size_t row, const Describe& describe);
    EventType gpuType(SourceIds& source, EventKind kind, const auto& record);
    LaneId lane(LaneKind kind, ProcessId process, DeviceId device, std::uint32_t number);
    LaneId streamLane(ProcessId process, DeviceId device, std::uint32_t stream, bool inGraph);

    Run& m_run;
    Catalog& m_catalog;
    TimeRange m_kept;
    RouteTable m_routes;
    RouteTable m_rangeRoutes; ///< Apart, since names such as "step 123" would spread the others over megabytes.
    std::map<std::tuple<LaneKind, ProcessId, DeviceId, std::uint32_t>, LaneId> m_laneIds;
    std::map<std::pair<ProcessId, DeviceId>, std::size_t> m_streamLaneCounts;

    struct GrowingLane {
        LaneBuilder builder;
        TimeNs earliestChangeNs = INT64_MAX;
    };
    std::vector<GrowingLane> m_lanes; ///< By LaneId.
    std::size_t m_spareRows = maxExtraRows;
    std::future<BusyUpdates> m_busyUpdates;
    std::uint64_t m_eventsAtLastUpdate = 0;
};

} // namespace wg
