#include "core/format/recording_writer.h"

#include "core/base/units.h"
#include "core/format/codec.h"
#include "core/format/compression.h"
#include "core/format/file_header.h"
#include "core/format/run_records.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg {
namespace {

constexpr std::uint64_t endingBytes = UnwrittenEvents::maxSummaryBytes + 1024; // With a notice and the run's end.
constexpr std::uint64_t reserveAheadBytes = 65536;

Error inUse(const std::string& path)
{
    return {"another recorder is writing " + path +
            ". Give each its own file: in -o, %q{RANK} stands for the rank and %p for the process id"};
}

bool isNamed(const UniqueFd& file, const std::string& path)
{
    struct stat opened{};
    struct stat named{};
    return fstat(file.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

/// A file system without locks refuses for another reason, and then nothing can be known.
bool isLockedOut(const UniqueFd& file, int lock)
{
    return flock(file.get(), lock | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

UniqueFd openToInspect(const std::string& path)
{
    return UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

UniqueFd createNew(const std::string& path)
{
    return UniqueFd(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
}

/// All who would replace `path` use one draft name, so its lock lets only one of them through.
Result<UniqueFd> createReplacement(const std::string& path, const std::string& draft)
{
    if (const UniqueFd left = openToInspect(draft); left && !isLockedOut(left, LOCK_EX) && isNamed(left, draft))
        unlink(draft.c_str()); // Its recorder was killed.
    UniqueFd file = createNew(draft);
    if (!file)
        return errno == EEXIST ? inUse(path) : systemError("cannot create " + path);
    if (isLockedOut(file, LOCK_EX) || !isNamed(file, draft))
        return inUse(path);
    if (const UniqueFd old = openToInspect(path); old && isLockedOut(old, LOCK_SH)) {
        unlink(draft.c_str());
        return inUse(path);
    }
    return file;
}

/// A new file, not a truncated one: a window may still be reading the old. Devices and pipes are written in place.
Result<UniqueFd> openOutput(const std::string& path, bool replace, std::string& draft)
{
    struct stat existing{};
    const bool special = replace && stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
    if (replace && !special) {
        constexpr std::size_t longestStem = 240;
        draft = parentFolder(path) + "/." + std::string(fileName(path).substr(0, longestStem)) + ".starting";
        return createReplacement(path, draft);
    }
    UniqueFd file = special ? UniqueFd(open(path.c_str(), O_WRONLY | O_CLOEXEC)) : createNew(path);
    if (!file && errno == EEXIST)
        return Error{path + " already exists: choose another name with -o, or overwrite it with --force"};
    if (!file)
        return systemError("cannot create " + path);
    if (!special) {
        flock(file.get(), LOCK_EX);
        draft = path;
    }
    return file;
}

} // namespace

RecordingWriter::RecordingWriter(UniqueFd file, std::string path, std::string draftPath)
    : m_file(std::move(file)), m_path(std::move(path)), m_draftPath(std::move(draftPath)),
      m_reserves(!m_draftPath.empty())
{}

RecordingWriter::~RecordingWriter()
{
    if (!m_draftPath.empty())
        unlink(m_draftPath.c_str());
}

Result<std::unique_ptr<RecordingWriter>> RecordingWriter::prepare(const std::string& path, bool replace)
{
    std::string draft;
    auto file = openOutput(path, replace, draft);
    WG_TRY(file);
    std::unique_ptr<RecordingWriter> writer(new RecordingWriter(std::move(*file), path, draft));
    const FileHeader header;
    Status begun = writer->reserve(sizeof header);
    if (begun)
        begun = writer->append({reinterpret_cast<const char*>(&header), sizeof header});
    if (!begun)
        return Error{path + ": " + begun.error().message};
    return writer;
}

Status RecordingWriter::commit()
{
    const std::string draft = std::exchange(m_draftPath, {});
    if (draft.empty() || draft == m_path || std::rename(draft.c_str(), m_path.c_str()) == 0)
        return {};
    return systemError("the recording is in " + draft + ", since it could not replace " + m_path);
}

Result<std::unique_ptr<RecordingWriter>> RecordingWriter::create(const std::string& path, bool replace)
{
    auto writer = prepare(path, replace);
    WG_TRY(writer);
    WG_TRY((*writer)->commit());
    return writer;
}

void RecordingWriter::write(Chunk chunk)
{
    const std::string frame = frameCompressed(chunk);
    const std::scoped_lock lock(m_mutex);
    if (m_status) {
        if (chunk.type != ChunkType::RunEnd) // It may use the spare room.
            m_status = reserve(frame.size());
        if (m_status)
            m_status = append(frame);
        if (!m_status) {
            const std::string message = "The recording stops before the run's end (" + m_status.error().message +
                                        "). The program ran on. Record to a disk with more room.";
            const NoticeRecord notice{recordingCutCode, message, Severity::Error};
            m_saidCut = static_cast<bool>(append(frameChunk(encodeOne(notice))));
        }
    }
    if (!m_status)
        m_unwritten.add(chunk);
    if (chunk.type == ChunkType::RunEnd)
        writeEnding(chunk);
}

/// Makes sure that `bytes` and the ending fit. Where the file system cannot promise that, the write will tell.
Status RecordingWriter::reserve(std::uint64_t bytes)
{
    const std::uint64_t needed = m_size + bytes + endingBytes;
    if (!m_reserves || needed <= m_reserved)
        return {};
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    for (const std::uint64_t size : {needed + reserveAheadBytes, needed}) {
        if (size > limit.rlim_cur) {
            errno = EFBIG;
        } else if (fallocate(m_file.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(m_size),
                             static_cast<off_t>(size - m_size)) == 0 ||
                   (errno != ENOSPC && errno != EDQUOT)) {
            m_reserved = size;
            return {};
        }
    }
    return systemError("write failed");
}

/// Takes back what it could write only in part, so that smaller chunks may follow.
Status RecordingWriter::append(std::string_view bytes)
{
    if (!m_endsInWholeChunk)
        return m_status;
    Status written = writeAll(m_file.get(), bytes);
    if (written)
        m_size += bytes.size();
    else
        m_endsInWholeChunk = ftruncate(m_file.get(), static_cast<off_t>(m_size)) == 0 &&
                             lseek(m_file.get(), static_cast<off_t>(m_size), SEEK_SET) >= 0;
    return written;
}

void RecordingWriter::writeEnding(const Chunk& runEnd)
{
    // Without the notice before it, the run's end would call a cut file complete.
    if (const auto end = decode<RunEndRecord>(runEnd); m_saidCut && end && !end->empty()) {
        std::string ending;
        for (const Chunk& chunk : m_unwritten.summary(end->front().endNs))
            ending += frameChunk(chunk);
        [[maybe_unused]] const Status counted = append(ending + frameChunk(runEnd));
    }
    // The spare room goes back here and not in a destructor, which a forked child would run with an old size.
    if (m_reserves && ftruncate(m_file.get(), static_cast<off_t>(m_size)) == 0)
        m_reserved = 0;
    flock(m_file.get(), LOCK_UN); // Closing would not do it while a forked child lives.
}

Status RecordingWriter::status() const
{
    const std::scoped_lock lock(m_mutex);
    if (m_status || m_unwritten.count() == 0)
        return m_status;
    return Error{m_status.error().message + ". Not written: " + formatCounted(m_unwritten.count(), "record")};
}

} // namespace wg
