#include "core/store/chunk_feed.h"

#include "core/format/codec.h"

#include <utility>

namespace wg {
namespace {

/// Enough to pay for starting a thread, and few enough to stay in the cache that the two threads share.
constexpr std::size_t bytesPerBatch = std::size_t{1} << 20;

/// A chunk that does not decode is left as it is, for the builder to refuse.
template <class Record>
void decodeIf(DecodedChunk& decoded)
{
    if (decoded.chunk.type != Record::type)
        return;
    if (auto records = decode<Record>(decoded.chunk))
        decoded.records = std::move(*records);
}

} // namespace

ChunkFeed::Batch ChunkFeed::read()
{
    // Asked before reading: a writer that leaves in between has by then written all that it will.
    Batch batch{.mayGrow = m_reader.isBeingWritten()};
    for (std::size_t bytes = 0; bytes < bytesPerBatch;) {
        auto read = m_reader.next();
        if (!read)
            batch.status = read.error();
        batch.atEnd = !read || !*read;
        if (batch.atEnd)
            break;
        DecodedChunk decoded{std::move(**read)};
        decodeIf<KernelRecord>(decoded);
        decodeIf<CallRecord>(decoded);
        decodeIf<RangeRecord>(decoded);
        // A chunk that leaves out columns has many records in few bytes.
        bytes += sizeof decoded + std::max<std::size_t>(decoded.chunk.payload.size(), 8 * recordCount(decoded.chunk));
        batch.chunks.emplace_back(std::move(decoded), m_reader.position());
    }
    return batch;
}

Result<std::optional<DecodedChunk>> ChunkFeed::next()
{
    while (m_batch.chunks.empty()) {
        WG_TRY(m_batch.status);
        if (std::exchange(m_batch.atEnd, false))
            return std::optional<DecodedChunk>();
        m_batch = m_ahead.valid() ? m_ahead.get() : read();
        // Where no thread can be started, the read is deferred to get().
        if (!m_batch.atEnd)
            m_ahead = std::async([this] { return read(); });
    }
    auto [chunk, position] = std::move(m_batch.chunks.front());
    m_batch.chunks.pop_front();
    m_position = position;
    return std::optional(std::move(chunk));
}

} // namespace wg
