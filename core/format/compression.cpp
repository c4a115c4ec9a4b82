#include "core/format/compression.h"

#include <array>
#include <memory>
#include <zstd.h>

namespace wg {
namespace {

/// Readers refuse a chunk that expands more than maxCompressionRatio, so pad such a one with a frame that zstd skips.
void padToRatio(std::string& stored, std::size_t payloadBytes)
{
    const std::size_t needed = payloadBytes / maxCompressionRatio + 1;
    if (stored.size() >= needed)
        return;
    const std::array<std::uint32_t, 2> header{ZSTD_MAGIC_SKIPPABLE_START,
                                              static_cast<std::uint32_t>(needed - stored.size())};
    stored.append(reinterpret_cast<const char*>(header.data()), sizeof header);
    stored.append(header[1], '\0');
}

} // namespace

std::string frameCompressed(const Chunk& chunk)
{
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    std::string stored(ZSTD_compressBound(chunk.payload.size()), '\0');
    const std::size_t size = ZSTD_compressCCtx(context.get(), stored.data(), stored.size(), chunk.payload.data(),
                                               chunk.payload.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size) != 0 || size >= chunk.payload.size())
        return frameChunk(chunk);
    stored.resize(size);
    padToRatio(stored, chunk.payload.size());
    return frameChunk(chunk, Compression::Zstd, stored);
}

Result<Chunk> unpackFrame(const Frame& frame)
{
    Chunk chunk{frame.header.type, frame.header.version, frame.header.source, {}};
    if (frame.header.compression == Compression::None) {
        chunk.payload = frame.stored;
        return chunk;
    }
    if (frame.header.compression != Compression::Zstd)
        return Error{"a chunk uses a compression from a newer Warpglass"};

    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    chunk.payload.resize(frame.header.payloadBytes);
    if (ZSTD_decompressDCtx(context.get(), chunk.payload.data(), chunk.payload.size(), frame.stored.data(),
                            frame.stored.size()) != chunk.payload.size())
        return Error{"a chunk does not decompress"};
    return chunk;
}

} // namespace wg
