#include "tests/fuzz/recording_bytes.h"

#include "core/format/compression.h"
#include "core/format/file_header.h"

namespace wg::fuzz {

std::vector<Chunk> chunksOf(std::string_view file)
{
    FrameSplitter frames;
    frames.append(file.substr(std::min(sizeof(FileHeader), file.size())));
    std::vector<Chunk> chunks;
    while (true) {
        const auto found = frames.next();
        const std::optional<Frame> frame = found ? *found : std::nullopt;
        auto chunk = frame ? unpackFrame(*frame) : Error();
        if (!chunk)
            return chunks;
        chunks.push_back(std::move(*chunk));
    }
}

std::string fileOf(const std::vector<Chunk>& chunks, bool compressed)
{
    const FileHeader header;
    std::string file(reinterpret_cast<const char*>(&header), sizeof header);
    for (const Chunk& chunk : chunks)
        file += compressed ? frameCompressed(chunk) : frameChunk(chunk);
    return file;
}

} // namespace wg::fuzz
