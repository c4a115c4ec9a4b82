#include "core/format/framing.h"

#include <cstddef>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wg {
namespace {

std::uint32_t checksumOf(const void* bytes, std::size_t size)
{
    return static_cast<std::uint32_t>(XXH3_64bits(bytes, size));
}

std::uint32_t checksumOf(const FrameHeader& header)
{
    return checksumOf(&header, offsetof(FrameHeader, headerChecksum));
}

} // namespace

std::string frameChunk(const Chunk& chunk, Compression compression, std::string_view stored)
{
    FrameHeader header{chunk.type,
                       chunk.version,
                       compression,
                       chunk.source,
                       static_cast<std::uint32_t>(stored.size()),
                       static_cast<std::uint32_t>(chunk.payload.size())};
    header.headerChecksum = checksumOf(header);
    header.checksum = checksumOf(stored.data(), stored.size());
    std::string frame;
    frame.reserve(sizeof header + stored.size());
    frame.append(reinterpret_cast<const char*>(&header), sizeof header);
    frame += stored;
    return frame;
}

void FrameSplitter::append(std::string_view bytes)
{
    m_bytes.erase(0, std::exchange(m_consumed, 0));
    m_bytes += bytes;
}

Result<std::optional<Frame>> FrameSplitter::next()
{
    Frame frame;
    const FrameHeader& header = frame.header;
    if (pendingBytes() < sizeof header)
        return std::optional<Frame>();
    std::memcpy(&frame.header, m_bytes.data() + m_consumed, sizeof header);
    if (header.headerChecksum != checksumOf(header))
        return Error{"a chunk's header is damaged"};
    if (header.storedBytes > maxPayloadBytes || header.payloadBytes > maxPayloadBytes ||
        header.payloadBytes > std::uint64_t{header.storedBytes} * maxCompressionRatio)
        return Error{"a chunk is larger than the format allows"};
    if (pendingBytes() < sizeof header + header.storedBytes)
        return std::optional<Frame>();

    frame.stored = std::string_view(m_bytes).substr(m_consumed + sizeof header, header.storedBytes);
    if (header.checksum != checksumOf(frame.stored.data(), frame.stored.size()))
        return Error{"a chunk fails its checksum"};
    m_consumed += sizeof header + header.storedBytes;
    return std::optional(frame);
}

} // namespace wg
