#pragma once

#include "core/format/event_records.h"
#include "core/format/recording_reader.h"

#include <deque>
#include <future>
#include <variant>

namespace wg {

/// A chunk, with its records if it is of a type that makes up the bulk of a run.
struct DecodedChunk {
    Chunk chunk;
    std::variant<std::monostate, std::vector<KernelRecord>, std::vector<CallRecord>, std::vector<RangeRecord>> records;
};

/// The chunks of a recording in order. While there is a backlog, a second thread reads, decompresses and decodes the
/// next few, which is a third of the work of opening.
class ChunkFeed {
public:
    explicit ChunkFeed(RecordingReader reader) : m_reader(std::move(reader)), m_position(m_reader.position()) {}

    /// The next whole chunk; nothing at the present end of the file; an error where the file is damaged.
    Result<std::optional<DecodedChunk>> next();

    /// After next() gave nothing: whether a recorder still had the file open, so that more may come.
    bool mayGrow() const { return m_batch.mayGrow; }

    /// The end of the last chunk returned.
    std::uint64_t position() const { return m_position; }
    std::uint64_t fileSize() const { return m_reader.fileSize(); }

private:
    struct Batch {
        std::deque<std::pair<DecodedChunk, std::uint64_t>> chunks; ///< Each with the position of its end.
        Status status;                                             ///< What follows them, if it is damage.
        bool atEnd = false;                                        ///< Nothing followed them.
        bool mayGrow = false;
    };

    Batch read();

    RecordingReader m_reader;
    std::uint64_t m_position;
    Batch m_batch;
    std::future<Batch> m_ahead; ///< It uses the reader, and waits for its thread when destroyed.
};

} // namespace wg
