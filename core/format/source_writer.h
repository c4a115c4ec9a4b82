#pragma once

#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/event_records.h"
#include "core/format/metric_records.h"
#include "core/format/run_records.h"
#include "core/format/stack_records.h"

#include <map>
#include <mutex>
#include <string_view>
#include <tuple>

namespace wg {

/// Writes the records of one source, from any thread. It hands out ids, and sees to it that each definition reaches
/// the sink before any record that uses it.
class SourceWriter {
public:
    explicit SourceWriter(ChunkSink& sink, SourceNumber source = recorderSource) : m_sink(sink), m_source(source) {}

    /// The id of a string. Equal strings share an id while the table has room; after that some are defined twice.
    std::uint32_t string(std::string_view text);

    /// The id of a set of arguments, which equal sets share in the same way.
    std::uint32_t arguments(const ArgumentsRecord& record);

    /// Gives a shape, function, track, metric, frame or stack the next id of its type.
    template <class Record>
    std::uint32_t define(Record record)
    {
        const std::scoped_lock lock(m_mutex);
        return std::get<Pending<Record>>(m_pending).add(std::move(record));
    }

    template <class Record>
    void write(const std::vector<Record>& records)
    {
        if (records.empty())
            return;
        writeDefinitions();
        writeRecords(m_sink, records, m_source);
    }

    template <class Record>
    void writeOne(const Record& record)
    {
        writeDefinitions();
        m_sink.write(encodeOne(record, m_source));
    }

    /// Writes a notice, unless one with this code was already written.
    void notice(std::string code, std::string message, Severity severity = Severity::Warning);

    /// Writes a notice if this process has caught an exception since the last call.
    void noticeCaughtException();

private:
    template <class Record>
    struct Pending {
        std::vector<Record> records;
        std::uint32_t lastId = 0;

        std::uint32_t add(Record record)
        {
            records.push_back(std::move(record));
            return ++lastId;
        }
    };

    void writeDefinitions();

    ChunkSink& m_sink;
    SourceNumber m_source;
    std::mutex m_mutex;
    std::map<std::string, std::uint32_t, std::less<>> m_strings;
    std::size_t m_stringBytes = 0;
    std::map<ArgumentsRecord, std::uint32_t> m_arguments;
    std::vector<std::string> m_noticeCodes;

    /// A type comes after those that it refers to.
    std::tuple<Pending<StringRecord>, Pending<ShapeRecord>, Pending<ArgumentsRecord>, Pending<FunctionRecord>,
               Pending<TrackRecord>, Pending<MetricRecord>, Pending<FrameRecord>, Pending<StackRecord>>
        m_pending;
};

} // namespace wg
