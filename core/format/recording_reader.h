#pragma once

#include "core/base/system/file.h"
#include "core/format/framing.h"

#include <functional>

namespace wg {

/// Reads the chunks of a .wgp file, finished or still growing.
class RecordingReader {
public:
    /// Any other file is refused, with what it seems to be.
    static Result<RecordingReader> open(const std::string& path);

    /// The next whole chunk; nothing at the present end of the file; an error where the file is damaged.
    Result<std::optional<Chunk>> next();

    /// Whether a recorder on this machine still has the file open.
    bool isBeingWritten() const;

    /// From now on it has the file open only while it reads, so that thousands of readers can exist at once.
    void closeBetweenReads();

    /// The end of the last chunk returned.
    std::uint64_t position() const { return m_bytesRead - m_frames.pendingBytes(); }
    std::uint64_t fileSize() const;

private:
    RecordingReader(std::string path, UniqueFd file);

    /// A descriptor of the file that was opened, even if that is not kept open. None if another has taken its name.
    UniqueFd reopen() const;

    std::string m_path;
    UniqueFd m_file;
    std::pair<std::uint64_t, std::uint64_t> m_identity;
    FrameSplitter m_frames;
    std::uint64_t m_bytesRead;
};

/// Visits the chunks of the `wanted` types, and reads only the headers of the others. It stops quietly at damage.
void skimRecording(const std::string& path, const std::function<bool(ChunkType)>& wanted,
                   const std::function<void(const Chunk&)>& visit);

} // namespace wg
