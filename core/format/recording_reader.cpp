#include "core/format/recording_reader.h"

#include "core/format/compression.h"
#include "core/format/file_header.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg {
namespace {

struct ForeignFormat {
    std::string_view start;
    std::string_view name;
};

constexpr auto foreignFormats = std::to_array<ForeignFormat>({
    {"NVIDIA Tegra Profiler Report", "an Nsight Systems report"},
    {"NVR", "an Nsight Compute report"},
    {"SQLite format 3", "an SQLite database"},
    {"\x1F\x8B", "a gzip file"},
    {"\177ELF", "a program (to profile it: warpglass record -- PROGRAM)"},
    {"{", "JSON"},
    {"\x89WGP", "one that was cut short or changed in transfer"},
});

Error notARecording(const std::string& path, std::string_view start)
{
    const std::string refusal = path + " is not a Warpglass recording";
    if (start.empty())
        return {refusal + ": it is empty"};
    for (const ForeignFormat& format : foreignFormats) {
        if (start.starts_with(format.start))
            return {refusal + ": it looks like " + std::string(format.name)};
    }
    return {refusal};
}

std::pair<std::uint64_t, std::uint64_t> identityOf(const UniqueFd& file)
{
    struct stat status{};
    fstat(file.get(), &status);
    return {status.st_dev, status.st_ino};
}

} // namespace

RecordingReader::RecordingReader(std::string path, UniqueFd file)
    : m_path(std::move(path)), m_file(std::move(file)), m_identity(identityOf(m_file)), m_bytesRead(sizeof(FileHeader))
{}

void RecordingReader::closeBetweenReads()
{
    m_file = UniqueFd();
}

UniqueFd RecordingReader::reopen() const
{
    UniqueFd file(m_file ? fcntl(m_file.get(), F_DUPFD_CLOEXEC, 0)
                         : ::open(m_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    return identityOf(file) == m_identity ? std::move(file) : UniqueFd();
}

Result<RecordingReader> RecordingReader::open(const std::string& path)
{
    UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0)
        return systemError("cannot open " + path);
    if (!S_ISREG(status.st_mode))
        return Error{path + " is not a Warpglass recording: it is " +
                     (S_ISDIR(status.st_mode) ? "a folder" : "not a file")};

    std::array<char, 32> start{};
    const ssize_t count = pread(file.get(), start.data(), start.size(), 0);
    if (count < 0)
        return systemError("cannot read " + path);
    FileHeader header;
    std::memcpy(static_cast<void*>(&header), start.data(), sizeof header);
    if (static_cast<std::size_t>(count) < sizeof header || header.magic != FileHeader().magic)
        return notARecording(path, {start.data(), static_cast<std::size_t>(count)});
    if (header.version > formatVersion)
        return Error{path + " has format version " + std::to_string(header.version) +
                     ", and this Warpglass reads up to " + std::to_string(formatVersion) + ": update Warpglass"};
    return RecordingReader(path, std::move(file));
}

Result<std::optional<Chunk>> RecordingReader::next()
{
    while (true) {
        const auto found = m_frames.next();
        WG_TRY(found);
        if (const std::optional<Frame>& frame = *found) {
            auto chunk = unpackFrame(*frame);
            WG_TRY(chunk);
            return std::optional(std::move(*chunk));
        }
        // Small at first, since a job's files are all begun before any is read to its end.
        constexpr std::uint64_t smallestRead = 1024;
        static thread_local std::string buffer(std::size_t{1} << 20, '\0');
        const UniqueFd file = reopen();
        if (!file)
            return Error{m_path + " was removed or replaced while it was read"};
        const ssize_t count =
            pread(file.get(), buffer.data(), std::clamp<std::uint64_t>(m_bytesRead, smallestRead, buffer.size()),
                  static_cast<off_t>(m_bytesRead));
        if (count == 0)
            return std::optional<Chunk>();
        if (count > 0) {
            m_frames.append({buffer.data(), static_cast<std::size_t>(count)});
            m_bytesRead += static_cast<std::uint64_t>(count);
        } else if (errno != EINTR) {
            return systemError("read failed");
        }
    }
}

bool RecordingReader::isBeingWritten() const
{
    const UniqueFd file = reopen();
    if (flock(file.get(), LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(file.get(), LOCK_UN);
    return false;
}

std::uint64_t RecordingReader::fileSize() const
{
    struct stat status{};
    return (m_file ? fstat(m_file.get(), &status) : stat(m_path.c_str(), &status)) == 0
               ? static_cast<std::uint64_t>(status.st_size)
               : 0;
}

void skimRecording(const std::string& path, const std::function<bool(ChunkType)>& wanted,
                   const std::function<void(const Chunk&)>& visit)
{
    const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const auto readAt = [&](std::uint64_t offset, std::size_t size) {
        std::string bytes(size, '\0');
        const ssize_t count = pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
        bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        return bytes;
    };
    FrameHeader header;
    for (std::uint64_t offset = sizeof(FileHeader);; offset += sizeof header + header.storedBytes) {
        const std::string start = readAt(offset, sizeof header);
        FrameSplitter frames;
        frames.append(start);
        if (start.size() < sizeof header || !frames.next()) // It checks the header, and so the length.
            return;
        std::memcpy(static_cast<void*>(&header), start.data(), sizeof header);
        if (!wanted(header.type))
            continue;
        frames.append(readAt(offset + sizeof header, header.storedBytes));
        const auto frame = frames.next();
        const Result<Chunk> chunk = frame && *frame ? unpackFrame(**frame) : Error{};
        if (!chunk)
            return;
        visit(*chunk);
    }
}

} // namespace wg
