#include "core/load/chunk_feed.h"

#include "core/format/codec.h"
#include "core/store/column_stock.h"

#include <utility>

namespace wg {
namespace {

/// Enough to pay for starting a thread, and few enough to stay in the cache that the two threads share.
constexpr std::size_t bytesPerBatch = std::size_t{1} << 20;

/// Further into a file, larger batches even out which of the two threads is the slower.
constexpr std::size_t bytesPerLargeBatch = std::size_t{4} << 20;
constexpr std::uint64_t smallRunEvents = 2'000'000;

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
    Batch batch;
    const bool isLarge = m_events > smallRunEvents;
    std::size_t events = 0;
    for (std::size_t bytes = 0; bytes < (isLarge ? bytesPerLargeBatch : bytesPerBatch);) {
        Input::Step read = m_input->next();
        batch.push_back({read.state,
                         {std::move(read.chunk)},
                         std::move(read.cause),
                         m_input->fractionRead(),
                         m_input->bytesRead()});
        if (read.state != Input::State::Chunk)
            break;
        DecodedChunk& decoded = batch.back().decoded;
        decodeIf<KernelRecord>(decoded);
        decodeIf<CallRecord>(decoded);
        decodeIf<RangeRecord>(decoded);
        events += decoded.records.index() != 0 ? recordCount(decoded.chunk) : 0;
        decodeIf<AllocationRecord>(decoded);
        // A chunk that leaves out columns has many records in few bytes.
        bytes += sizeof decoded + std::max<std::size_t>(decoded.chunk.payload.size(), 8 * recordCount(decoded.chunk));
    }
    m_events += events;
    // A small run would only be left with the stock.
    if (isLarge && batch.back().state == Input::State::Chunk)
        stockColumnsFor(events);
    return batch;
}

ChunkFeed::Step ChunkFeed::next()
{
    if (m_batch.empty()) {
        m_batch = m_ahead.valid() ? m_ahead.get() : read();
        // Where no thread can be started, the read is deferred to get().
        if (m_batch.back().state == Input::State::Chunk)
            m_ahead = std::async([this] { return read(); });
    }
    Step step = std::move(m_batch.front());
    m_batch.pop_front();
    return step;
}

} // namespace wg
