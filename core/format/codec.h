#pragma once

#include "core/base/result.h"
#include "core/format/chunk.h"

#include <span>
#include <vector>

// Turns records into a chunk's payload and back. Both work for every record type in this folder.

namespace wg {

/// At most maxRecordsPerChunk records.
template <class Record>
Chunk encode(std::span<const Record> records, SourceNumber source = recorderSource);

template <class Record>
Chunk encodeOne(const Record& record, SourceNumber source = recorderSource)
{
    return encode<Record>({&record, 1}, source);
}

/// Checks every length, so the chunk may be untrusted.
template <class Record>
Result<std::vector<Record>> decode(const Chunk& chunk);

/// Does nothing for a chunk of another type, or a malformed one.
template <class Record>
void forEachRecord(const Chunk& chunk, const auto& onRecord)
{
    if (chunk.type != Record::type)
        return;
    if (const auto records = decode<Record>(chunk)) {
        for (const Record& record : *records)
            onRecord(record);
    }
}

/// How many records a chunk says it holds.
std::uint64_t recordCount(const Chunk& chunk);

/// Writes the records, if there are any, in chunks of a size that is quick to read.
template <class Record>
void writeRecords(ChunkSink& sink, const std::vector<Record>& records, SourceNumber source = recorderSource)
{
    constexpr std::size_t perChunk = 65536;
    for (std::span<const Record> rest = records; !rest.empty();) {
        const std::size_t count = rest.size() < perChunk ? rest.size() : perChunk;
        sink.write(encode<Record>(rest.first(count), source));
        rest = rest.subspan(count);
    }
}

} // namespace wg
