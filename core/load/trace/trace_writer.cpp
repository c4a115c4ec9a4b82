#include "core/base/system/heap.h"
#include "core/format/source_writer.h"
#include "core/load/trace/trace.h"

#include <functional>
#include <set>

namespace wg {
namespace {

constexpr std::size_t recordsPerChunk = 4096;
constexpr std::size_t maxPendingTextBytes = std::size_t{8} << 20;
constexpr double trimsPerTrace = 32;

/// Writes one process, and defines each name, shape, thread and GPU when a record first uses it.
class ProcessWriter {
public:
    ProcessWriter(const Trace& trace, const TraceProcess& process, ChunkSink& sink, SourceNumber source)
        : m_trace(trace), m_process(process), m_out(sink, source)
    {
        m_out.writeOne(process.record);
        m_out.write(process.blockingStreams);
    }

    /// Takes records off the front of the list, and returns how many.
    template <class Record>
    std::size_t writeSome(std::deque<Record>& records)
    {
        std::vector<Record> some;
        for (m_pendingTextBytes = 0;
             !records.empty() && some.size() < recordsPerChunk && m_pendingTextBytes < maxPendingTextBytes;
             records.pop_front())
            translate(some.emplace_back(records.front()));
        m_out.write(some);
        return some.size();
    }

private:
    template <class Record>
    void translate(Record& record)
    {
        record.startNs += m_trace.baseNs;
        if constexpr (requires { record.shape; })
            record.shape = shape(record.shape);
        if constexpr (requires { record.stack; })
            record.stack = stack(record.stack);
        if constexpr (requires { record.arguments; })
            record.arguments = arguments(record.arguments);
        if constexpr (requires { record.device; }) {
            describeDevice(record.device);
        } else {
            record.name = name(record.name);
            describeThread(record.thread);
        }
    }

    std::uint32_t name(std::uint32_t id)
    {
        std::uint32_t& ours = m_names[id];
        if (ours == 0) {
            ours = m_out.string(m_trace.names[id]);
            m_pendingTextBytes += m_trace.names[id].size();
        }
        return ours;
    }

    std::uint32_t shape(std::uint32_t id)
    {
        std::uint32_t& ours = m_shapes[id];
        if (ours == 0) {
            ShapeRecord record = m_trace.shapes[id - 1];
            record.name = name(record.name);
            ours = m_out.define(record);
        }
        return ours;
    }

    std::uint32_t arguments(std::uint32_t id)
    {
        if (id == 0)
            return 0;
        std::uint32_t& ours = m_arguments[id];
        if (ours == 0) {
            ArgumentsRecord record = m_trace.arguments[id - 1];
            for (std::vector<std::uint32_t>* strings : {&record.names, &record.texts}) {
                for (std::uint32_t& string : *strings)
                    string = string == 0 ? 0 : name(string);
            }
            ours = m_out.define(std::move(record));
        }
        return ours;
    }

    std::uint32_t stack(std::uint32_t id)
    {
        if (id == 0)
            return 0;
        std::uint32_t& ours = m_stacks[id];
        if (ours == 0) {
            const StackRecord record = m_trace.stacks[id - 1];
            std::uint32_t& frame = m_frames[record.frame];
            if (frame == 0)
                frame = m_out.define(m_trace.frames[record.frame - 1]);
            ours = m_out.define(StackRecord{stack(record.parent), frame});
        }
        return ours;
    }

    void describeDevice(std::uint32_t ordinal)
    {
        if (!m_devices.insert(ordinal).second)
            return;
        const auto known = m_process.devices.find(ordinal);
        DeviceRecord record = known != m_process.devices.end() ? known->second : DeviceRecord();
        record.ordinal = ordinal;
        m_out.writeOne(record);
    }

    void describeThread(std::uint32_t thread)
    {
        if (!m_threads.insert(thread).second)
            return;
        if (const auto known = m_process.threadNames.find(thread); known != m_process.threadNames.end())
            m_out.writeOne(ThreadRecord{thread, known->second});
    }

    const Trace& m_trace;
    const TraceProcess& m_process;
    SourceWriter m_out;
    std::unordered_map<std::uint32_t, std::uint32_t> m_names;
    std::unordered_map<std::uint32_t, std::uint32_t> m_shapes;
    std::unordered_map<std::uint32_t, std::uint32_t> m_arguments;
    std::unordered_map<std::uint32_t, std::uint32_t> m_frames;
    std::unordered_map<std::uint32_t, std::uint32_t> m_stacks;
    std::set<std::uint32_t> m_devices;
    std::set<std::uint32_t> m_threads;
    std::size_t m_pendingTextBytes = 0;
};

} // namespace

void writeTrace(Trace& trace, ChunkSink& sink, std::atomic<double>& fractionWritten)
{
    const TimeRange span = trace.span.value_or(TimeRange());
    trace.start.startNs = trace.baseNs + span.begin;
    trace.start.collectors = {"trace"};
    sink.write(encodeOne(trace.start));
    writeRecords(sink, trace.notices);

    // Each list writes a chunk, and returns the start of its next record. The list that is furthest behind goes next.
    using List = std::function<std::optional<TimeNs>()>;
    std::multimap<TimeNs, List> lists;
    std::deque<ProcessWriter> writers;
    const auto total = static_cast<double>(trace.eventCount());
    std::uint64_t written = 0;
    for (auto& [key, process] : trace.processes) {
        ProcessWriter& writer =
            writers.emplace_back(trace, process, sink, static_cast<SourceNumber>(writers.size() + 1));
        process.forEachList([&](auto& records) {
            if (records.empty())
                return;
            lists.emplace(records.front().startNs, [&records, &writer, &written] {
                written += writer.writeSome(records);
                return records.empty() ? std::nullopt : std::optional(records.front().startNs);
            });
        });
    }
    for (std::uint64_t trimmed = 0; !lists.empty();) {
        auto list = lists.extract(lists.begin());
        if (const std::optional<TimeNs> nextNs = list.mapped()()) {
            list.key() = *nextNs;
            lists.insert(std::move(list));
        }
        fractionWritten = static_cast<double>(written) / total;
        // The store grows in another thread's arena, so what is freed here must go back to the system to serve it.
        if (static_cast<double>(written - trimmed) >= std::max<double>(total / trimsPerTrace, recordsPerChunk)) {
            returnFreedMemory();
            trimmed = written;
        }
    }
    if (trace.cutCause.empty())
        sink.write(encodeOne(RunEndRecord{trace.baseNs + span.end}));
}

} // namespace wg
