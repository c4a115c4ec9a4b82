#pragma once

#include "core/base/system/file.h"
#include "core/format/unwritten_events.h"

#include <memory>
#include <mutex>

namespace wg {

/// Appends chunks to a .wgp file that only its owner can read. Each chunk reaches the file at once, so that a reader
/// can follow. The file is locked while the writer lives, which tells readers that more may come.
///
/// A little room is kept past the file's end, so that on a full disk it can still say what it lacks.
class RecordingWriter final : public ChunkSink {
public:
    /// Fails if the file exists, unless `replace` is set, and if another writer has it. Until commit() an existing file
    /// stays as it is, and destroying the writer leaves nothing behind.
    static Result<std::unique_ptr<RecordingWriter>> prepare(const std::string& path, bool replace);
    Status commit();

    /// Both at once.
    static Result<std::unique_ptr<RecordingWriter>> create(const std::string& path, bool replace);
    ~RecordingWriter() override;

    /// Where the file is now.
    const std::string& currentPath() const { return m_draftPath.empty() ? m_path : m_draftPath; }

    /// After a failure, chunks are only counted, and the count is written with the run's end.
    void write(Chunk chunk) override;

    /// The first failure, such as a full disk, and how many records it has cost.
    Status status() const;

private:
    RecordingWriter(UniqueFd file, std::string path, std::string draftPath);
    Status reserve(std::uint64_t bytes);
    Status append(std::string_view bytes);
    void writeEnding(const Chunk& runEnd);

    mutable std::mutex m_mutex;
    UniqueFd m_file;
    std::string m_path;
    std::string m_draftPath; ///< Empty after commit(), and for a device or a pipe.
    Status m_status;
    std::uint64_t m_size = 0;
    std::uint64_t m_reserved = 0; ///< The size up to which the file is known to have room.
    bool m_reserves;
    bool m_endsInWholeChunk = true;
    bool m_saidCut = false;
    UnwrittenEvents m_unwritten;
};

} // namespace wg
