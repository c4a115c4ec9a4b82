#include "core/load/nsight/nsight_waits.h"

#include "core/load/trace/trace_waits.h"

namespace wg {
namespace {

// The values of CUpti_ActivitySynchronizationType and CUpti_ActivityStreamFlag.
constexpr std::uint32_t eventSync = 1;
constexpr std::uint32_t streamWait = 2;
constexpr std::uint32_t streamSync = 3;
constexpr std::uint32_t blockingFlag = 1;

void readBlockingStreams(NsightTables& tables, Trace& trace)
{
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> defaults; // By pid and context.
    const auto addDefault = [&](const Statement& row) { defaults[{row.small(0), row.small(1)}] = row.small(2); };
    tables.forEach("TARGET_INFO_CUDA_NULL_STREAM", "processId contextId streamId", addDefault);
    tables.forEach("TARGET_INFO_CUDA_CONTEXT_INFO", "processId contextId nullStreamId", addDefault);

    std::map<std::uint32_t, TraceProcess*> byPid;
    for (auto& [key, process] : trace.processes)
        byPid[process.record.pid] = &process;
    tables.forEach("TARGET_INFO_CUDA_STREAM", "processId contextId streamId flag", [&](const Statement& row) {
        const auto legacy = defaults.find({row.small(0), row.small(1)});
        if (row.small(3) == blockingFlag && legacy != defaults.end() && byPid.contains(row.small(0)))
            byPid[row.small(0)]->blockingStreams.push_back({row.small(2), legacy->second});
    });
}

void readFullQueues(NsightTables& tables, Trace& trace)
{
    for (const char* table : {"PROFILER_OVERHEAD", "CUPTI_ACTIVITY_KIND_OVERHEAD"}) {
        tables.forEach(table, "start end globalTid nameId", [&](const Statement& row) {
            const std::string_view name = tables.string(row, 3);
            const auto process = trace.processes.find(row.integer(2) >> nsightIdBits);
            if (process != trace.processes.end() && (name == "Command Buffer Full" || name == "Command buffer full"))
                process->second.ranges.push_back({timeIn(row, 0), durationIn(row), trace.names.id(name),
                                                  row.small(2) & nsightIdMask, 0, RangeKind::FullQueue});
        });
    }
}

} // namespace

void readNsightWaits(NsightTables& tables, Trace& trace)
{
    std::map<std::int64_t, TraceWaits> waits;
    for (const auto& entry : trace.processes)
        waits[entry.first];
    const auto forEachOfProcess = [&](const char* table, const auto& onRow) {
        tables.forEach(table, "globalPid correlationId streamId eventId syncType", [&](const Statement& row) {
            if (const auto found = waits.find(row.integer(0) >> nsightIdBits); found != waits.end())
                onRow(found->second, row);
        });
    };
    forEachOfProcess("CUPTI_ACTIVITY_KIND_CUDA_EVENT", [](TraceWaits& known, const Statement& row) {
        known.setStream(row.small(1), row.small(2));
        known.addRecord(row.small(1), row.small(3));
    });
    forEachOfProcess("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", [](TraceWaits& known, const Statement& row) {
        const std::uint32_t kind = row.small(4);
        if (kind == streamWait || kind == streamSync)
            known.setStream(row.small(1), row.small(2));
        if (kind == streamWait || kind == eventSync)
            known.addWait(row.small(1), row.small(3));
    });
    for (auto& [key, known] : waits)
        known.complete(trace, trace.process(key));
    readBlockingStreams(tables, trace);
    readFullQueues(tables, trace);
}

} // namespace wg
