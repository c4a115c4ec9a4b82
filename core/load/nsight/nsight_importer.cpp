#include "core/base/symbol_names.h"
#include "core/base/units.h"
#include "core/format/call_kinds.h"
#include "core/load/importers.h"
#include "core/load/nsight/nsight_payloads.h"
#include "core/load/nsight/nsight_tables.h"
#include "core/load/nsight/nsight_waits.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

constexpr const char* kernelTable = "CUPTI_ACTIVITY_KIND_KERNEL";
constexpr const char* copyTable = "CUPTI_ACTIVITY_KIND_MEMCPY";
constexpr const char* memsetTable = "CUPTI_ACTIVITY_KIND_MEMSET";
constexpr const char* callTable = "CUPTI_ACTIVITY_KIND_RUNTIME";
constexpr const char* nvtxTable = "NVTX_EVENTS";

/// Every table of GPU work begins with these. Its own columns follow from `ownColumn`.
const std::string workColumns = "start end globalPid correlationId deviceId streamId graphNodeId ";
constexpr int ownColumn = 7;

template <class Enum, std::size_t Count>
Enum lookUp(const std::array<Enum, Count>& values, const Statement& row, int column)
{
    return !row.isNull(column) && row.small(column) < Count ? values.at(row.small(column)) : Enum::Unknown;
}

TransferKind transferIn(const Statement& row, int column)
{
    using enum TransferKind;
    constexpr std::array kinds{Unknown,        HostToDevice,   DeviceToHost,   HostToDevice,   DeviceToHost,
                               DeviceToDevice, DeviceToDevice, DeviceToDevice, DeviceToDevice, HostToHost,
                               Peer,           HostToDevice,   DeviceToHost,   DeviceToDevice};
    return lookUp(kinds, row, column);
}

MemoryKind memoryIn(const Statement& row, int column)
{
    using enum MemoryKind;
    return lookUp(std::array{Pageable, Pinned, Device, Device, Managed, Device, Managed}, row, column);
}

class NsightImporter {
public:
    NsightImporter(const std::string& path, Trace& trace, ImportProgress& progress)
        : m_tables(path, trace, progress), m_trace(trace)
    {}

    void run();

private:
    TraceProcess& process(std::int64_t globalId);
    TraceProcess* knownProcess(std::int64_t globalId);
    template <class Record>
    Record work(const Statement& row);
    std::uint32_t kernelName(const Statement& row, int column);
    void readKernels();
    void readTransfers();
    void readGraphs();
    void readCalls();
    void readNvtx();
    void readNames();
    void readDevices();
    void readCapture();

    NsightTables m_tables;
    Trace& m_trace;
    std::map<std::array<std::int64_t, 3>, std::uint32_t> m_kernelNames;
};

TraceProcess& NsightImporter::process(std::int64_t globalId)
{
    TraceProcess& found = m_trace.process(globalId >> nsightIdBits);
    found.record.pid = static_cast<std::uint32_t>(globalId >> nsightIdBits) & nsightIdMask;
    return found;
}

/// The export lists every process of the machine, and only those with events concern us.
TraceProcess* NsightImporter::knownProcess(std::int64_t globalId)
{
    const auto found = m_trace.processes.find(globalId >> nsightIdBits);
    return found != m_trace.processes.end() ? &found->second : nullptr;
}

template <class Record>
Record NsightImporter::work(const Statement& row)
{
    return {.startNs = timeIn(row, 0),
            .durationNs = durationIn(row),
            .correlation = row.small(3),
            .device = row.small(4),
            .stream = row.small(5),
            .inGraph = row.integer(6) != 0};
}

/// Nsight demangles in a style of its own. The symbol gives the name that our recordings have, so the two compare.
std::uint32_t NsightImporter::kernelName(const Statement& row, int column)
{
    std::uint32_t& id = m_kernelNames[{row.integer(column), row.integer(column + 1), row.integer(column + 2)}];
    if (id == 0) {
        const std::string symbol(m_tables.string(row, column));
        const std::string_view full = m_tables.string(row, column + 1);
        const std::string_view readable = full.empty() ? m_tables.string(row, column + 2) : full;
        id = m_trace.names.id(readable.empty() || demangle(symbol) != symbol ? symbol : readable);
    }
    return id;
}

void NsightImporter::readKernels()
{
    const std::string columns = workColumns + "gridX gridY gridZ blockX blockY blockZ registersPerThread "
                                              "staticSharedMemory dynamicSharedMemory localMemoryPerThread clusterX "
                                              "clusterY clusterZ launchType mangledName demangledName shortName";
    m_tables.forEach(kernelTable, columns, [this](const Statement& row) {
        const auto own = [&](int i) { return row.small(ownColumn + i); };
        auto kernel = work<KernelRecord>(row);
        kernel.shape = m_trace.shapeId({kernelName(row, ownColumn + 14), 0, own(0), own(1), own(2), own(3), own(4),
                                        own(5), own(6), own(7), own(8), own(9), own(10) * own(11) * own(12),
                                        own(13) == 2 || own(13) == 3 ? 1U : 0U});
        process(row.integer(2)).kernels.push_back(kernel);
    });
}

void NsightImporter::readTransfers()
{
    const auto add = [this](const Statement& row, TransferKind kind) {
        auto transfer = work<TransferRecord>(row);
        transfer.bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(row.integer(ownColumn), 0));
        transfer.kind = kind;
        transfer.from = memoryIn(row, ownColumn + 1);
        transfer.to = memoryIn(row, ownColumn + 2);
        process(row.integer(2)).transfers.push_back(transfer);
    };
    m_tables.forEach(copyTable, workColumns + "bytes srcKind dstKind copyKind",
                     [&](const Statement& row) { add(row, transferIn(row, ownColumn + 3)); });
    m_tables.forEach(memsetTable, workColumns + "bytes srcKind dstKind",
                     [&](const Statement& row) { add(row, TransferKind::Memset); });
    m_tables.forEach(
        "CUDA_GPU_MEMORY_USAGE_EVENTS", "start bytes globalPid deviceId memKind memoryOperationType address",
        [this](const Statement& row) {
            const std::int64_t bytes = std::max<std::int64_t>(row.integer(1), 0);
            if (memoryIn(row, 4) == MemoryKind::Device)
                process(row.integer(2))
                    .allocations.push_back({timeIn(row, 0), row.integer(5) == 0 ? bytes : -bytes, row.small(3),
                                            Allocator::Device, static_cast<std::uint64_t>(row.integer(6))});
        });
}

/// By default Nsight times a graph as a whole. That time is neither a kernel nor idleness.
void NsightImporter::readGraphs()
{
    std::uint64_t count = 0;
    m_tables.forEach("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "start end globalPid", [&](const Statement& row) {
        process(row.integer(2))
            .ranges.push_back({.startNs = timeIn(row, 0),
                               .durationNs = durationIn(row),
                               .name = m_trace.names.id("CUDA graph whose kernels were not traced"),
                               .kind = RangeKind::Pause});
        ++count;
    });
    if (count > 0)
        m_trace.notices.push_back(
            {"graphs-not-traced", "The trace has " + formatCounted(count, "graph launch", "graph launches") +
                                      " without their kernels, so that time is shown as not captured. Profile with "
                                      "`nsys profile --cuda-graph-trace=node` to see them."});
}

void NsightImporter::readCalls()
{
    constexpr std::int64_t repeatedCallClass = 67;
    m_tables.forEach(callTable, "start end globalTid correlationId nameId eventClass", [this](const Statement& row) {
        if (row.integer(5) != repeatedCallClass)
            process(row.integer(2))
                .calls.push_back({timeIn(row, 0), durationIn(row), row.small(3),
                                  m_trace.names.id(plainCallName(m_tables.string(row, 4))),
                                  row.small(2) & nsightIdMask});
    });
}

void NsightImporter::readNvtx()
{
    constexpr std::int64_t threadNameType = 39;
    const std::map<std::int64_t, RangeKind> kinds{{34, RangeKind::Mark},     {59, RangeKind::Nested},
                                                  {60, RangeKind::Spanning}, {65, RangeKind::Mark},
                                                  {70, RangeKind::Nested},   {71, RangeKind::Spanning}};
    std::vector<RangeRecord*> unended;
    NsightPayloads payloads(m_trace);
    m_tables.forEach(nvtxTable, "start end globalTid eventType text textId jsonText jsonTextId",
                     [&](const Statement& row) {
                         const std::string_view name = row.text(4).empty() ? m_tables.string(row, 5) : row.text(4);
                         const std::uint32_t thread = row.small(2) & nsightIdMask;
                         if (row.integer(3) == threadNameType)
                             process(row.integer(2)).threadNames[thread] = name;
                         const auto kind = kinds.find(row.integer(3));
                         if (kind == kinds.end())
                             return;
                         const bool ended = !row.isNull(1) && kind->second != RangeKind::Mark;
                         std::deque<RangeRecord>& ranges = process(row.integer(2)).ranges;
                         ranges.push_back({timeIn(row, 0), ended ? durationIn(row) : 0, m_trace.names.id(name), thread,
                                           static_cast<std::uint32_t>(ranges.size()), kind->second});
                         payloads.add(process(row.integer(2)), ranges.back(), name,
                                      row.text(6).empty() ? m_tables.string(row, 7) : row.text(6));
                         if (!ended && kind->second != RangeKind::Mark)
                             unended.push_back(&ranges.back());
                     });

    // A range that was still open when the capture stopped lasts to the end.
    TimeNs endNs = 0;
    for (auto& [key, each] : m_trace.processes) {
        each.forEachList([&](const auto& records) {
            if constexpr (requires { records.front().durationNs; }) {
                for (const auto& record : records)
                    endNs = std::max(endNs, record.startNs + record.durationNs);
            }
        });
    }
    for (RangeRecord* range : unended)
        range->durationNs = endNs - range->startNs;
}

void NsightImporter::readNames()
{
    m_tables.forEach("PROCESSES", "globalPid name", [this](const Statement& row) {
        if (TraceProcess* known = knownProcess(row.integer(0)))
            known->record.name = row.text(1).substr(row.text(1).rfind('/') + 1);
    });
    m_tables.forEach("ThreadNames", "globalTid nameId", [this](const Statement& row) {
        if (TraceProcess* known = knownProcess(row.integer(0)); known && !m_tables.string(row, 1).empty())
            known->threadNames.try_emplace(row.small(0) & nsightIdMask, m_tables.string(row, 1));
    });
    m_tables.forEach("MPI_RANKS", "globalTid rank", [this](const Statement& row) {
        if (TraceProcess* known = knownProcess(row.integer(0)))
            known->record.rank = static_cast<std::int32_t>(row.integer(1));
    });
}

void NsightImporter::readDevices()
{
    constexpr std::size_t maxGpus = 256;
    constexpr const char* columns = "id cuDevice name uuid computeMajor computeMinor smCount maxWarpsPerSm "
                                    "maxBlocksPerSm maxRegistersPerSm maxShmemPerSm maxShmemPerBlockOptin l2CacheSize "
                                    "totalMemory clockRate";
    std::map<std::int64_t, DeviceRecord> gpus;
    m_tables.forEach("TARGET_INFO_GPU", columns, [&](const Statement& row) {
        if (gpus.size() >= maxGpus)
            return;
        const std::string uuid(row.text(3).substr(0, 256));
        gpus[row.integer(0)] = {row.small(row.isNull(1) ? 0 : 1),
                                std::string(row.text(2).substr(0, 256)),
                                uuid.empty() ? uuid : "GPU-" + uuid,
                                row.small(4),
                                row.small(5),
                                row.small(6),
                                row.small(7) * 32,
                                row.small(8),
                                row.small(9),
                                row.small(10),
                                row.small(11),
                                row.small(4) >= 8 ? 1024U : 0U,
                                row.small(12),
                                static_cast<std::uint64_t>(row.integer(13)),
                                static_cast<std::uint32_t>(row.integer(14) / 1000)};
    });
    // Events have the number that CUDA gave the GPU in their process, which CUDA_VISIBLE_DEVICES changes.
    m_tables.forEach("TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid", [&](const Statement& row) {
        const auto gpu = gpus.find(row.integer(0));
        for (auto& [key, each] : m_trace.processes) {
            if (gpu != gpus.end() && each.record.pid == row.small(2) && each.devices.size() < maxGpus)
                each.devices[row.small(1)] = gpu->second;
        }
    });
    for (auto& [key, each] : m_trace.processes) {
        for (const auto& [id, gpu] : gpus)
            each.devices.try_emplace(gpu.ordinal, gpu);
    }
}

/// The export also holds the environment, which is never read into the run.
void NsightImporter::readCapture()
{
    m_trace.span = TimeRange(); // So that times are those that Nsight shows.
    m_tables.forEach("TARGET_INFO_SESSION_START_TIME", "utcEpochNs",
                     [this](const Statement& row) { m_trace.baseNs = timeIn(row, 0); });
    m_trace.start.producer = "Nsight Systems";
    for (const char* table : {"EXPORT_META_DATA", "META_DATA_EXPORT"}) {
        m_tables.forEach(table, "name value", [this](const Statement& row) {
            if (row.text(0) == "EXPORT_PRODUCT_VERSION")
                m_trace.start.producer = "Nsight Systems " + std::string(row.text(1));
        });
    }
    m_tables.forEach("META_DATA_CAPTURE", "name value", [this](const Statement& row) {
        if (row.text(0) == "PROCESS_0:COMMAND" || row.text(0).starts_with("PROCESS_0:ARGUMENT_"))
            m_trace.start.command.emplace_back(row.text(1));
    });
}

void NsightImporter::run()
{
    if (m_tables.has("StringTable"))
        throw TraceRefusal{"is a file of nvprof, which Warpglass does not read"};
    if (m_tables.hasTableLike("rocpd_%"))
        throw TraceRefusal{"is a database of rocprof, which Warpglass does not read. It does read torch.profiler's "
                           "traces of ROCm"};
    if (m_tables.has("launches"))
        throw TraceRefusal{"is Warpglass's own SQL export, which is for queries. Open the file that it was made from"};
    if (!m_tables.has("StringIds"))
        throw TraceRefusal{"is not a Warpglass recording or a trace: it is an SQLite database, but not an export of "
                           "Nsight Systems"};
    m_tables.prepare({kernelTable, copyTable, memsetTable, callTable, nvtxTable});
    readKernels();
    readTransfers();
    readGraphs();
    readCalls();
    readNvtx();
    readNsightWaits(m_tables, m_trace);
    readNames();
    readDevices();
    readCapture();
}

} // namespace

void importNsight(const std::string& path, Trace& trace, ImportProgress& progress)
{
    try {
        NsightImporter(path, trace, progress).run();
    } catch (const DatabaseError& error) {
        throw TraceRefusal{"is an SQLite database that is damaged or was not copied whole (" + error.message +
                           "). Export it again"};
    }
    if (trace.eventCount() == 0)
        throw TraceRefusal{"holds no CUDA or NVTX events. Profile with `nsys profile --trace=cuda,nvtx`"};
}

} // namespace wg
