#pragma once

#include "core/base/file.h"
#include "core/format/chunk.h"

#include <memory>
#include <mutex>

namespace wg {

/// Appends chunks to a .wgp file that only its owner can read. Each chunk reaches the file at once, so that a reader
/// can follow. The file is locked while the writer lives, which tells readers that more may come.
class RecordingWriter final : public ChunkSink {
public:
    /// Fails if the file exists, unless `replace` is set.
    static Result<std::unique_ptr<RecordingWriter>> create(const std::string& path, bool replace);

    /// Does nothing after a failure: what is in the file by then stays readable.
    void write(Chunk chunk) override;

    /// The first failure, such as a full disk, and how many records it has cost.
    Status status() const;
    std::uint64_t bytesWritten() const;

private:
    explicit RecordingWriter(UniqueFd file) : m_file(std::move(file)) {}
    void append(std::string_view bytes, std::uint64_t records = 0);

    mutable std::mutex m_mutex;
    UniqueFd m_file;
    Status m_status;
    std::uint64_t m_bytesWritten = 0;
    std::uint64_t m_recordsLost = 0;
};

} // namespace wg
