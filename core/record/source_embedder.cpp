#include "core/record/source_embedder.h"

#include "core/base/system/file.h"
#include "core/code/line_table.h"
#include "core/code/source_paths.h"
#include "core/format/code_records.h"
#include "core/format/codec.h"

#include <algorithm>
#include <array>
#include <sys/stat.h>

namespace wg {
namespace {

constexpr std::size_t maxFileBytes = std::size_t{8} << 20;
constexpr std::size_t maxTotalBytes = std::size_t{256} << 20;

/// The last is NVRTC's name for a program that was given none.
constexpr auto sourceEndings = std::to_array<std::string_view>(
    {".cu",  ".cuh", ".c",  ".cc",  ".cpp", ".cxx", ".h",   ".hh",  ".hpp", ".hxx", ".inl",  ".inc",
     ".ipp", ".tcc", ".py", ".ptx", ".cuf", ".CUF", ".f90", ".F90", ".jl",  ".rs",  ".mojo", "/default_program"});

/// A file with no known ending, such as a C++ header, must have the size that was compiled.
bool looksLikeSource(const LineFile& file, std::uint64_t bytesOnDisk)
{
    return bytesOnDisk == file.bytes ||
           std::ranges::any_of(sourceEndings, [&](std::string_view ending) { return file.path.ends_with(ending); });
}

std::optional<SourceFileRecord> readSource(const LineFile& file)
{
    // Checked before opening, since opening a device can have effects. The files of /proc have no size.
    struct stat status{};
    if (stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        !looksLikeSource(file, static_cast<std::uint64_t>(status.st_size)))
        return std::nullopt;
    auto content = readFile(file.path, maxFileBytes);
    if (!content || content->find('\0') != std::string::npos)
        return std::nullopt;
    const bool changed =
        (file.bytes != 0 && file.bytes != content->size()) ||
        (file.modifiedSeconds != 0 && file.modifiedSeconds != static_cast<std::uint64_t>(status.st_mtime));
    return SourceFileRecord{file.path, std::move(*content), changed};
}

} // namespace

void SourceEmbedder::embedSourcesOf(std::string_view cubin)
{
    const auto opened = Cubin::open(cubin);
    if (!opened)
        return;
    const LineTable lines(*opened);
    for (const LineFile& file : lines.files()) {
        // Libraries stop at half of the room, so that they cannot crowd out the user's own files.
        const std::size_t room = isLibrarySource(file.path) ? maxTotalBytes / 2 : maxTotalBytes;
        if (m_embeddedBytes >= room || !m_seen.insert(file.path).second)
            continue;
        if (const auto source = readSource(file)) {
            m_embeddedBytes += source->content.size();
            m_out.write(encodeOne(*source));
        }
    }
}

} // namespace wg
