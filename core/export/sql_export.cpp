#include "core/export/sql_export.h"

#include "core/analysis/memory/memory_use.h"
#include "core/base/text.h"
#include "core/format/names/track_names.h"
#include "core/load/nsight/database.h"
#include "core/load/trace/transfer_names.h"
#include "core/tables/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace wg {
namespace {

/// Users query these names: add to them, and never rename one.
constexpr const char* schema = R"(
PRAGMA user_version = 1;
CREATE TABLE run (start_epoch_ns INTEGER, begin_ns INTEGER, end_ns INTEGER, complete INTEGER, producer TEXT,
    command TEXT);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, rank INTEGER);
CREATE TABLE threads (process_id INTEGER REFERENCES processes, thread INTEGER, name TEXT);
CREATE TABLE devices (id INTEGER PRIMARY KEY, ordinal INTEGER, name TEXT, sm_count INTEGER, memory_bytes INTEGER);
CREATE TABLE kernels (id INTEGER PRIMARY KEY, name TEXT, short_name TEXT, symbol TEXT, grid_x INTEGER, grid_y INTEGER,
    grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER, registers INTEGER, shared_bytes INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stacks, function TEXT, file TEXT,
    line INTEGER, module TEXT);
CREATE TABLE launches (start_ns INTEGER, duration_ns INTEGER, process_id INTEGER REFERENCES processes,
    device_id INTEGER REFERENCES devices, stream INTEGER, correlation INTEGER, stack_id INTEGER REFERENCES stacks,
    in_graph INTEGER, kernel_id INTEGER REFERENCES kernels, replayed INTEGER);
CREATE TABLE transfers (start_ns INTEGER, duration_ns INTEGER, process_id INTEGER REFERENCES processes,
    device_id INTEGER REFERENCES devices, stream INTEGER, correlation INTEGER, stack_id INTEGER REFERENCES stacks,
    in_graph INTEGER, kind TEXT, bytes INTEGER, from_memory TEXT, to_memory TEXT);
CREATE TABLE calls (start_ns INTEGER, duration_ns INTEGER, process_id INTEGER REFERENCES processes, thread INTEGER,
    name TEXT, correlation INTEGER, stack_id INTEGER REFERENCES stacks);
CREATE TABLE ranges (start_ns INTEGER, duration_ns INTEGER, process_id INTEGER REFERENCES processes, thread INTEGER,
    name TEXT, kind TEXT, depth INTEGER);
CREATE TABLE arguments (event_table TEXT, event_rowid INTEGER, name TEXT, value);
CREATE TABLE host_samples (start_ns INTEGER, duration_ns INTEGER, process_id INTEGER REFERENCES processes,
    thread INTEGER, stack_id INTEGER REFERENCES stacks, waiting INTEGER);
CREATE TABLE pc_samples (begin_ns INTEGER, end_ns INTEGER, process_id INTEGER REFERENCES processes,
    device_id INTEGER REFERENCES devices, symbol TEXT, pc_offset INTEGER, reason TEXT, samples INTEGER);
CREATE TABLE counters (time_ns INTEGER, kernel_id INTEGER REFERENCES kernels, launch INTEGER, name TEXT, value REAL,
    unit TEXT, steps INTEGER);
CREATE TABLE instruction_counts (kernel_id INTEGER REFERENCES kernels, symbol TEXT, pc_offset INTEGER, executed INTEGER,
    threads_executed INTEGER, sectors INTEGER, ideal_sectors INTEGER, wavefronts INTEGER, ideal_wavefronts INTEGER);
CREATE TABLE allocations (begin_ns INTEGER, end_ns INTEGER, process_id INTEGER REFERENCES processes,
    device_id INTEGER REFERENCES devices, address INTEGER, bytes INTEGER, allocator TEXT, category TEXT,
    stack_id INTEGER REFERENCES stacks);
CREATE TABLE track_points (time_ns INTEGER, device_id INTEGER REFERENCES devices, name TEXT, value REAL, unit TEXT);
CREATE TABLE thread_points (time_ns INTEGER, pid INTEGER, thread INTEGER, name TEXT, value REAL, unit TEXT);
)";

constexpr const char* indexes = R"(
CREATE INDEX launches_by_kernel ON launches (kernel_id);
CREATE INDEX calls_by_correlation ON calls (process_id, correlation);
)";

/// By EventKind.
constexpr std::array<std::string_view, 5> eventTables{"launches", "transfers", "calls", "ranges", "host_samples"};

/// By RangeKind.
constexpr std::array<std::string_view, 13> rangeKinds{
    "nvtx",       "span",   "mark", "operator",    "python",        "setup",         "pause",
    "full queue", "module", "mpi",  "mpi request", "openmp region", "openmp barrier"};

std::optional<std::uint64_t> orNull(std::uint64_t number)
{
    return number != 0 ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> orNull(std::string_view text)
{
    return !text.empty() ? std::optional(text) : std::nullopt;
}

std::optional<std::uint32_t> orNull(StackId id)
{
    return id.valid() ? std::optional(id.index()) : std::nullopt;
}

Statement insertInto(Database& database, const std::string& table)
{
    const std::vector<std::string> marks(database.columnsOf(table).size(), "?");
    return database.prepare(fmt::format("INSERT INTO {} VALUES ({})", table, join(marks, ",")));
}

void writeThings(const Run& run, Database& database)
{
    insertInto(database, "run")
        .run(run.start.startNs, run.span.begin, run.span.end, run.isComplete(), run.start.producer,
             orNull(shellQuote(run.start.command)));
    Statement processes = insertInto(database, "processes");
    Statement threads = insertInto(database, "threads");
    for (std::size_t i = 0; i < run.processes.size(); ++i) {
        const Process& p = run.processes[i];
        processes.run(i, orNull(p.pid), orNull(p.name), p.rank >= 0 ? std::optional(p.rank) : std::nullopt);
        for (const auto& [thread, name] : p.threadNames)
            threads.run(i, thread, name);
    }
    Statement devices = insertInto(database, "devices");
    for (std::size_t i = 0; i < run.devices.size(); ++i) {
        const Device& d = run.devices[i];
        devices.run(i, d.ordinal, orNull(d.name), orNull(d.smCount), orNull(d.memoryBytes));
    }
    Statement kernels = insertInto(database, "kernels");
    for (std::size_t i = 0; i < run.kernels.size(); ++i) {
        const Kernel& k = run.kernels[i];
        const ShapeRecord& s = k.shape;
        const std::uint64_t sharedBytes = std::uint64_t{s.staticSharedBytes} + s.dynamicSharedBytes;
        kernels.run(i, run[k.name], run[k.shortName], run[k.symbol], orNull(s.gridX), orNull(s.gridY), orNull(s.gridZ),
                    orNull(s.blockX), orNull(s.blockY), orNull(s.blockZ), orNull(s.registers),
                    s.gridX > 0 ? std::optional(sharedBytes) : std::nullopt);
    }
    Statement stacks = insertInto(database, "stacks");
    for (std::size_t i = 0; i < run.stacks.size(); ++i) {
        const FrameRecord& f = run[run.stacks[i].frame];
        stacks.run(i, orNull(run.stacks[i].parent), orNull(f.function), orNull(f.file), orNull(f.line),
                   orNull(f.module));
    }
}

void writeEvents(const Run& run, Database& database)
{
    Statement launches = insertInto(database, "launches");
    Statement transfers = insertInto(database, "transfers");
    Statement calls = insertInto(database, "calls");
    Statement ranges = insertInto(database, "ranges");
    Statement samples = insertInto(database, "host_samples");
    Statement arguments = insertInto(database, "arguments");
    std::array<std::uint64_t, eventTables.size()> rowids{};
    const auto write = [&](const Event& e, const Lane& lane, std::size_t depth) {
        const EventType& t = run[e.type];
        const std::string_view tableName = eventTables.at(static_cast<std::size_t>(t.kind));
        const std::uint64_t rowid = ++rowids.at(static_cast<std::size_t>(t.kind));
        for (const Argument& argument : run.argumentsOf(t)) {
            if (argument.text.valid())
                arguments.run(tableName, rowid, run[argument.name], run[argument.text]);
            else
                arguments.run(tableName, rowid, run[argument.name], argument.number);
        }
        if (t.kind == EventKind::Call && e.awaitedCall() != 0)
            arguments.run(tableName, rowid, "awaits", e.awaitedCall());
        if (t.kind == EventKind::Range && e.sequence() != 0)
            arguments.run(tableName, rowid, "sequence", e.sequence());
        if (t.kind == EventKind::Range && e.bytes != 0)
            arguments.run(tableName, rowid, "bytes", e.bytes);
        const auto onGpu = [&](Statement& table, const auto&... more) {
            table.run(e.startNs, e.durationNs, lane.process.index(), t.device.index(), t.stream, orNull(e.correlation),
                      orNull(t.stack), t.inGraph, more...);
        };
        const auto onHost = [&](Statement& table, const auto&... more) {
            table.run(e.startNs, e.durationNs, lane.process.index(), lane.number, more...);
        };
        if (t.kind == EventKind::Kernel)
            onGpu(launches, t.kernel.index(), t.replayed);
        else if (t.kind == EventKind::Transfer)
            onGpu(transfers, transferKindName(t.transfer), orNull(e.bytes), memoryKindName(t.from),
                  memoryKindName(t.to));
        else if (t.kind == EventKind::Call)
            onHost(calls, run[t.name], orNull(e.correlation), orNull(t.stack));
        else if (t.kind == EventKind::Range)
            onHost(ranges, run[t.name], rangeKinds.at(static_cast<std::size_t>(t.range)), depth);
        else
            onHost(samples, orNull(t.stack), t.waiting);
    };
    for (const Lane& lane : run.lanes) {
        for (std::size_t depth = 0; depth < lane.rows.size(); ++depth)
            lane.rows[depth].forEach(TimeRange::all(), [&](const Event& event) { write(event, lane, depth); });
    }
    for (const Pause& pause : run.pauses)
        ranges.run(pause.range.begin, pause.range.length(), pause.process.index(), std::nullopt, run[pause.name],
                   rangeKinds.at(static_cast<std::size_t>(RangeKind::Pause)), 0);
}

void writeMeasurements(const Run& run, Database& database)
{
    Statement samples = insertInto(database, "pc_samples");
    for (const SampleInterval& interval : run.sampleIntervals) {
        for (const PcSamples& s : interval.samples)
            samples.run(interval.range.begin, interval.range.end, interval.process.index(), interval.device.index(),
                        run[run[s.function].symbol], s.pcOffset, run[s.reason], s.samples);
    }
    Statement counters = insertInto(database, "counters");
    for (const Measurement& m : run.measurements) {
        for (const MetricValue& v : m.values)
            counters.run(m.timeNs, m.kernel.index(), m.launch, run[v.metric].name, v.value, orNull(run[v.metric].unit),
                         orNull(m.steps));
    }
    Statement instructions = insertInto(database, "instruction_counts");
    for (const CountedFunction& counted : run.countedFunctions) {
        for (const auto& [offset, c] : counted.byOffset)
            instructions.run(counted.kernel.index(), run[run[counted.function].symbol], offset, c.executed,
                             c.threadsExecuted, c.sectors, c.idealSectors, c.wavefronts, c.idealWavefronts);
    }
    Statement allocations = insertInto(database, "allocations");
    for (const MemoryUse& use : MemoryUse::of(run)) {
        for (std::size_t i = 0; const Allocation& each : use.log().allocations) {
            const MemoryUse::Life& life = use.lifeOf(i++);
            allocations.run(each.beginNs, life.endNs != INT64_MAX ? std::optional(life.endNs) : std::nullopt,
                            use.log().process.index(), use.log().device.index(), orNull(each.address), each.bytes,
                            allocatorName(each.allocator), life.categoryText(), orNull(each.stack));
        }
    }
    Statement points = insertInto(database, "track_points");
    Statement threadPoints = insertInto(database, "thread_points");
    for (const Track& each : run.tracks) {
        const std::string_view unit = track::describe(each.name).unit;
        for (const TrackPoint& point : each.points) {
            if (each.thread)
                threadPoints.run(point.timeNs, each.thread->pid, each.thread->thread, each.name,
                                 static_cast<double>(point.value), orNull(unit));
            else
                points.run(point.timeNs, each.device.index(), each.name, static_cast<double>(point.value),
                           orNull(unit));
        }
    }
}

/// Lists become JSON, which SQLite's json_each() opens.
struct CellBinder {
    Statement& statement;
    int index;

    void operator()(std::monostate) const { statement.bind(index, std::nullopt); }
    void operator()(const auto& value) const { statement.bind(index, value); }
    void operator()(const IdList& ids) const { statement.bind(index, nlohmann::json(ids).dump()); }
    void operator()(const NamedCounts& counts) const
    {
        nlohmann::json object = nlohmann::json::object();
        for (const auto& [name, count] : counts)
            object[validUtf8(name)] = count;
        statement.bind(index, object.dump());
    }
};

void writeTable(const Table& table, Database& database)
{
    std::vector<std::string> columns;
    for (const Column& column : table.columns)
        columns.push_back('"' + column.key + '"');
    if (columns.empty())
        return;
    const std::string name = "\"report_" + table.name + '"';
    database.execute(fmt::format("CREATE TABLE {} ({})", name, join(columns, ", ")));
    Statement insert = insertInto(database, name);
    for (const std::vector<Cell>& row : table.rows) {
        for (std::size_t c = 0; c < row.size(); ++c)
            std::visit(CellBinder{insert, static_cast<int>(c) + 1}, row[c]);
        insert.finishRun();
    }
}

} // namespace

Status exportSql(const Run& run, const std::string& path)
{
    const auto tables = buildReport(run, {"all", "step_list"}, {});
    WG_TRY(tables);
    try {
        Database database = Database::openToWrite(path);
        database.execute("BEGIN");
        database.execute(schema);
        writeThings(run, database);
        writeEvents(run, database);
        writeMeasurements(run, database);
        for (const Table& table : *tables)
            writeTable(table, database);
        database.execute(indexes);
        database.execute("COMMIT");
    } catch (const DatabaseError& error) {
        return Error{"write failed: " + error.message};
    }
    return {};
}

} // namespace wg
