#include "core/format/recording_writer.h"

#include "core/base/units.h"
#include "core/format/codec.h"
#include "core/format/compression.h"
#include "core/format/file_header.h"

#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg {

Result<std::unique_ptr<RecordingWriter>> RecordingWriter::create(const std::string& path, bool replace)
{
    // A new file, not a truncated one: a window may still be reading the old. Devices and pipes are written in place.
    struct stat existing{};
    const bool special = replace && stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
    if (replace && !special)
        unlink(path.c_str());
    UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC | (special ? 0 : O_CREAT | O_EXCL), S_IRUSR | S_IWUSR));
    if (!file && errno == EEXIST && !replace)
        return Error{path + " already exists: choose another name with -o, or overwrite it with --force"};
    if (!file)
        return systemError("cannot create " + path);
    flock(file.get(), LOCK_EX);

    std::unique_ptr<RecordingWriter> writer(new RecordingWriter(std::move(file)));
    const FileHeader header;
    writer->append({reinterpret_cast<const char*>(&header), sizeof header});
    if (const Status status = writer->status(); !status)
        return Error{path + ": " + status.error().message};
    return writer;
}

void RecordingWriter::write(Chunk chunk)
{
    append(frameCompressed(chunk), recordCount(chunk));
}

void RecordingWriter::append(std::string_view bytes, std::uint64_t records)
{
    const std::scoped_lock lock(m_mutex);
    if (m_status)
        m_status = writeAll(m_file.get(), bytes);
    if (m_status)
        m_bytesWritten += bytes.size();
    else
        m_recordsLost += records;
}

Status RecordingWriter::status() const
{
    const std::scoped_lock lock(m_mutex);
    if (m_recordsLost == 0)
        return m_status;
    return Error{m_status.error().message + ". Not written: " + formatCounted(m_recordsLost, "record")};
}

std::uint64_t RecordingWriter::bytesWritten() const
{
    const std::scoped_lock lock(m_mutex);
    return m_bytesWritten;
}

} // namespace wg
