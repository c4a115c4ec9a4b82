#pragma once

#include "core/base/result.h"
#include "core/format/chunk.h"

#include <optional>
#include <string>
#include <string_view>

// How chunks lie in a byte stream, on a socket and in a file alike.

namespace wg {

enum class Compression : std::uint8_t { None = 0, Zstd = 1 };

struct FrameHeader {
    ChunkType type{};
    std::uint8_t version = 0;
    Compression compression{};
    SourceNumber source = 0;
    std::uint32_t storedBytes = 0;
    std::uint32_t payloadBytes = 0;
    std::uint32_t headerChecksum = 0; ///< Of the fields above, so that a damaged length is never waited for.
    std::uint32_t checksum = 0;       ///< Of the stored bytes.
};
static_assert(sizeof(FrameHeader) == 24);

struct Frame {
    FrameHeader header;
    std::string_view stored;
};

/// The header, then `stored`: the chunk's payload after `compression`.
std::string frameChunk(const Chunk& chunk, Compression compression, std::string_view stored);

inline std::string frameChunk(const Chunk& chunk)
{
    return frameChunk(chunk, Compression::None, chunk.payload);
}

/// Finds the frames in bytes that arrive in pieces.
class FrameSplitter {
public:
    void append(std::string_view bytes);

    /// The next whole frame, valid until append(); nothing if more bytes are needed; an error if they are damaged.
    Result<std::optional<Frame>> next();

    /// The bytes that are not yet part of a returned frame.
    std::size_t pendingBytes() const { return m_bytes.size() - m_consumed; }

private:
    std::string m_bytes;
    std::size_t m_consumed = 0;
};

} // namespace wg
