#include "core/export/perfetto_export.h"

#include "core/analysis/stacks/stack_frames.h"
#include "core/analysis/time/summary.h"
#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/text.h"
#include "core/format/names/operator_names.h"
#include "core/format/names/track_names.h"
#include "core/load/trace/transfer_names.h"

#include <cmath>
#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <set>

namespace wg {
namespace {

constexpr std::size_t flushBytes = std::size_t{1} << 20;

/// Rows that are no real process or thread get numbers from here, which is past Linux's largest.
constexpr std::uint32_t firstMadeUpId = 5'000'000;

std::string jsonText(std::string_view text)
{
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Exact, which a double would not be.
std::string microseconds(TimeNs ns)
{
    return fmt::format("{}{}.{:03}", ns < 0 ? "-" : "", std::abs(ns) / 1000, std::abs(ns) % 1000);
}

const char* categoryOf(const EventType& type)
{
    constexpr std::array ranges{"user_annotation", "nvtx_span",      "user_annotation", "cpu_op", "python_function",
                                "code_loading",    "profiler_pause", "full_queue",      "module", "mpi",
                                "mpi_request",     "openmp",         "openmp_barrier"};
    switch (type.kind) {
    case EventKind::Kernel:
        return "kernel";
    case EventKind::Transfer:
        return type.transfer == TransferKind::Memset ? "gpu_memset" : "gpu_memcpy";
    case EventKind::Call:
        return "cuda_runtime";
    case EventKind::Range:
        return ranges.at(static_cast<std::size_t>(type.range));
    default:
        return "host_sample";
    }
}

/// An operator's inputs under torch.profiler's keys, with no comma at the end.
std::string inputsText(const Run& run, const EventType& type)
{
    std::vector<std::string> members;
    for (const Argument& each : run.argumentsOf(type)) {
        const std::string& name = run[each.name];
        const std::string_view list = each.text.valid() ? std::string_view(run[each.text]) : "";
        std::vector<std::string> entries;
        for (const std::string_view entry : entriesOf(list))
            entries.push_back(jsonText(entry));
        if (name == argument::shapes && nlohmann::json::accept(list))
            members.push_back(R"("Input Dims":)" + std::string(list));
        else if (name == argument::dtypes || name == argument::values)
            members.push_back((name == argument::dtypes ? R"("Input type":[)" : R"("Concrete Inputs":[)") +
                              join(entries, ",") + ']');
    }
    return join(members, ",");
}

class PerfettoWriter {
public:
    PerfettoWriter(const Run& run, int file);
    Status write();

private:
    /// What all events of a type share.
    struct TypeText {
        std::string head;
        std::string arguments;
    };

    template <class... Values>
    void add(fmt::format_string<Values...> format, Values&&... values)
    {
        m_text += std::exchange(m_separator, ",\n");
        fmt::format_to(std::back_inserter(m_text), format, std::forward<Values>(values)...);
        if (m_text.size() >= flushBytes)
            flush();
    }

    void flush();
    void writeHeader();
    void writeProcesses();
    void writeLane(const Lane& lane);
    void writeEvent(const Event& event, const Lane& lane, const std::string& place);
    void writeTracks();
    const TypeText& textOf(TypeId id);
    std::string placeOn(std::uint32_t pid, std::uint32_t tid, const std::string& name);
    static std::uint32_t pidOf(DeviceId device) { return firstMadeUpId + device.index(); }

    const Run& m_run;
    int m_file;
    Status m_status;
    std::string m_text;
    const char* m_separator = "";
    std::vector<std::uint32_t> m_pids;     ///< By process.
    std::vector<std::uint32_t> m_ordinals; ///< By device.
    std::vector<TypeText> m_types;
    std::set<std::pair<std::uint32_t, std::uint32_t>> m_namedRows;
    std::uint32_t m_lastId;
};

PerfettoWriter::PerfettoWriter(const Run& run, int file)
    : m_run(run), m_file(file), m_types(run.types.size()),
      m_lastId(firstMadeUpId + static_cast<std::uint32_t>(run.devices.size()))
{
    // Ranks on different machines can have the same pid, and each can call its GPU 0.
    std::set<std::uint32_t> taken;
    for (const Process& process : run.processes)
        m_pids.push_back(process.pid < firstMadeUpId && taken.insert(process.pid).second ? process.pid : ++m_lastId);
    taken.clear();
    for (const Device& device : run.devices)
        taken.insert(device.ordinal);
    for (const Device& device : run.devices)
        m_ordinals.push_back(taken.size() == run.devices.size() ? device.ordinal
                                                                : static_cast<std::uint32_t>(m_ordinals.size()));
}

void PerfettoWriter::flush()
{
    if (m_status)
        m_status = writeAll(m_file, m_text);
    m_text.clear();
}

void PerfettoWriter::writeHeader()
{
    m_text = fmt::format(R"({{"schemaVersion":1,"warpglassVersion":"{}","displayTimeUnit":"ns",)"
                         R"("baseTimeNanoseconds":{},"deviceProperties":[)",
                         productVersion(), m_run.start.startNs);
    for (std::size_t i = 0; i < m_run.devices.size(); ++i) {
        const Device& d = m_run.devices[i];
        add(R"({{"id":{},"name":{},"uuid":{},"totalGlobalMem":{},"computeMajor":{},"computeMinor":{},"numSms":{},)"
            R"("maxThreadsPerMultiprocessor":{},"regsPerMultiprocessor":{},"sharedMemPerMultiprocessor":{},)"
            R"("sharedMemPerBlockOptin":{}}})",
            m_ordinals[i], jsonText(d.name), jsonText(d.uuid), d.memoryBytes, d.computeMajor, d.computeMinor, d.smCount,
            d.maxThreadsPerSm, d.registersPerSm, d.sharedBytesPerSm, d.maxSharedBytesPerBlock);
    }
    m_separator = "],\n\"traceEvents\":[\n";
    add(R"({{"ph":"X","cat":"Trace","name":"Run","pid":"Run","tid":"Run","ts":{},"dur":{}}})",
        microseconds(m_run.span.begin), microseconds(m_run.span.length()));
}

void PerfettoWriter::writeProcesses()
{
    // Perfetto counts an empty name as an error in the file.
    for (std::size_t i = 0; i < m_run.processes.size(); ++i)
        add(R"({{"ph":"M","name":"process_name","pid":{},"tid":0,"args":{{"name":{},"rank":{}}}}})", m_pids[i],
            jsonText(m_run.processes[i].name.empty() ? "process" : m_run.processes[i].name), m_run.processes[i].rank);
    for (std::size_t i = 0; i < m_run.devices.size(); ++i)
        add(R"({{"ph":"M","name":"process_name","pid":{},"tid":0,"args":{{"name":{}}}}})", pidOf(DeviceId(i)),
            jsonText(deviceLabel(m_run, DeviceId(i))));
    std::map<ProcessId, std::string> places;
    for (const Pause& pause : m_run.pauses) {
        std::string& place = places[pause.process];
        if (place.empty())
            place = placeOn(m_pids[pause.process.index()], ++m_lastId, "Profiler pauses");
        add(R"({{"ph":"X","cat":"profiler_pause","name":{},{},"ts":{},"dur":{}}})", jsonText(m_run[pause.name]), place,
            microseconds(pause.range.begin), microseconds(pause.range.length()));
    }
}

std::string PerfettoWriter::placeOn(std::uint32_t pid, std::uint32_t tid, const std::string& name)
{
    std::string place = fmt::format(R"("pid":{},"tid":{})", pid, tid);
    if (!name.empty() && m_namedRows.emplace(pid, tid).second)
        add(R"({{"ph":"M","name":"thread_name",{},"args":{{"name":{}}}}})", place, jsonText(name));
    return place;
}

const PerfettoWriter::TypeText& PerfettoWriter::textOf(TypeId id)
{
    TypeText& text = m_types[id.index()];
    if (!text.head.empty())
        return text;
    const EventType& type = m_run[id];
    const Lane& lane = m_run[type.lane];
    std::string name = m_run[type.name];
    if (lane.isGpu())
        text.arguments =
            fmt::format(R"("device":{},"stream":{},"host pid":{},{})", m_ordinals[type.device.index()], type.stream,
                        m_pids[lane.process.index()], type.inGraph ? R"("in graph":true,)" : "");
    if (type.kind == EventKind::Kernel) {
        const ShapeRecord& s = m_run[type.kernel].shape;
        name = m_run[m_run[type.kernel].name];
        if (s.gridX > 0)
            text.arguments +=
                fmt::format(R"("grid":[{},{},{}],"block":[{},{},{}],"registers per thread":{},"shared memory":{},)",
                            s.gridX, s.gridY, s.gridZ, s.blockX, s.blockY, s.blockZ, s.registers,
                            s.staticSharedBytes + s.dynamicSharedBytes);
    } else if (type.kind == EventKind::Transfer) {
        name = transferEventName(type.transfer, type.from, type.to);
    } else if (type.kind == EventKind::Range && type.range == RangeKind::Operator) {
        text.arguments = inputsText(m_run, type);
    } else if (type.kind == EventKind::HostSample && type.stack.valid()) {
        name = describeStack(m_run, type.stack);
    }
    const bool mark = type.kind == EventKind::Range && type.range == RangeKind::Mark;
    text.head = fmt::format(R"("ph":{},"cat":"{}","name":{})", mark ? R"("i","s":"t")" : R"("X")", categoryOf(type),
                            jsonText(name));
    return text;
}

void PerfettoWriter::writeEvent(const Event& event, const Lane& lane, const std::string& place)
{
    const EventType& type = m_run[event.type];
    const TypeText& text = textOf(event.type);
    const std::string start = microseconds(event.startNs);
    std::string own;
    if (type.kind == EventKind::Transfer)
        own = fmt::format(R"("bytes":{},)", event.bytes);
    if (lane.isGpu() || type.kind == EventKind::Call)
        own += fmt::format(R"("correlation":{})", event.correlation);
    else if (lane.kind != LaneKind::Ranges && lane.kind != LaneKind::Operators)
        own = fmt::format(R"("host thread":{})", lane.number);
    if (type.kind == EventKind::Range && event.bytes != 0)
        own = fmt::format(R"("bytes":{}{}{})", event.bytes, own.empty() ? "" : ",", own);
    add(R"({{{},{},"ts":{},"dur":{},"args":{{{}{}}}}})", text.head, place, start, microseconds(event.durationNs),
        text.arguments, own);

    // An arrow from the call to its work. An arrow has one head, and a graph's launch would need many.
    const bool tail = type.kind == EventKind::Call && submitsWork(type.call) && type.call != CallKind::GraphLaunch;
    if (event.correlation != 0 && (tail || (lane.isGpu() && !type.inGraph)))
        add(R"({{"ph":{},"cat":"ac2g","name":"ac2g","id":{},{},"ts":{}}})", tail ? R"("s")" : R"("f","bp":"e")",
            std::uint64_t{lane.process.index()} << 32 | event.correlation, place, start);
}

/// Perfetto drops a slice that overlaps another on its thread without nesting, so what need not nest gets its own rows.
void PerfettoWriter::writeLane(const Lane& lane)
{
    const Process& process = m_run[lane.process];
    const std::uint32_t pid = m_pids[lane.process.index()];
    const auto known = process.threadNames.find(lane.number);
    const std::string threadName = known != process.threadNames.end() ? known->second : "";
    for (const Row& row : lane.rows) {
        std::string place;
        if (lane.isGpu()) {
            std::string name = lane.kind == LaneKind::Stream       ? fmt::format("stream {}", lane.number)
                               : lane.kind == LaneKind::Migrations ? "page migrations"
                                                                   : "other streams";
            if (m_run.processes.size() > 1)
                name += " of " + processLabel(m_run, lane.process);
            place = placeOn(pidOf(lane.device), ++m_lastId, name);
        } else if (lane.kind == LaneKind::Calls || lane.kind == LaneKind::Ranges || lane.kind == LaneKind::Operators) {
            place = placeOn(pid, lane.number, threadName);
        } else {
            const char* what = lane.kind == LaneKind::Spans     ? "NVTX spans"
                               : lane.kind == LaneKind::Setup   ? "driver activity"
                               : lane.kind == LaneKind::Modules ? "modules"
                               : lane.kind == LaneKind::Mpi     ? "MPI"
                               : lane.kind == LaneKind::OpenMp  ? "OpenMP"
                                                                : "samples";
            place = placeOn(pid, ++m_lastId, fmt::format("{} of thread {}", what, lane.number));
        }
        for (Row::Cursor at = row.from(TimeRange::all().begin); !at.atEnd() && m_status; at.next())
            writeEvent(at.event(), lane, place);
    }
}

void PerfettoWriter::writeTracks()
{
    for (const Track& each : m_run.tracks) {
        const track::Description description = track::describe(each.name);
        const std::string title = jsonText(
            each.thread ? fmt::format("{} of thread {}", description.title, each.thread->thread) : description.title);
        const std::string unit = jsonText(description.unit.empty() ? "value" : description.unit);
        for (const TrackPoint& point : each.points) {
            if (std::isfinite(point.value))
                add(R"({{"ph":"C","name":{},"pid":{},"ts":{},"args":{{{}:{}}}}})", title,
                    each.thread ? each.thread->pid : pidOf(each.device), microseconds(point.timeNs), unit, point.value);
        }
    }
}

Status PerfettoWriter::write()
{
    writeHeader();
    writeProcesses();
    // Of two slices with the same times, a viewer takes the first for the outer one.
    for (const LaneKind first : {LaneKind::Ranges, LaneKind::Operators}) {
        for (const Lane& lane : m_run.lanes) {
            if (lane.kind == first)
                writeLane(lane);
        }
    }
    for (const Lane& lane : m_run.lanes) {
        if (lane.kind != LaneKind::Ranges && lane.kind != LaneKind::Operators)
            writeLane(lane);
    }
    writeTracks();
    m_text += "\n]}\n";
    flush();
    return m_status;
}

} // namespace

Status exportPerfetto(const Run& run, const std::string& path)
{
    const UniqueFd file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!file)
        return systemError("cannot be written");
    return PerfettoWriter(run, file.get()).write();
}

} // namespace wg
