#include "core/load/importers.h"

#include "core/base/text.h"
#include "core/load/json/text_stream.h"

#include <array>

namespace wg {
namespace {

using namespace std::string_view_literals;

struct Unreadable {
    std::string_view start;
    std::string_view ending; ///< Of the name, for a format that has no mark of its own.
    std::string_view what;
    std::string_view command; ///< The file's name follows it.
};

constexpr std::string_view nsightExport = "nsys export --type sqlite";
constexpr std::string_view nsightCompute =
    "an Nsight Compute report, which Warpglass does not read. To measure counters, run the program under `warpglass "
    "record --collect counters`";
constexpr std::string_view toUtf8 = "iconv -f UTF-16 -t UTF-8 -o trace.json";

constexpr auto unreadable = std::to_array<Unreadable>({
    {"NVIDIA Tegra Profiler Report", ".nsys-rep", "an Nsight Systems report", nsightExport},
    {"", ".qdrep", "an Nsight Systems report", nsightExport},
    {"NVR", ".ncu-rep", nsightCompute, ""},
    {"", ".xplane.pb", "an XLA profile. Open the .trace.json.gz that was written beside it", ""},
    {"", ".pftrace", "a binary Perfetto trace", "traceconv json"},
    {"\xFF\xFE", "", "UTF-16 text", toUtf8},
    {"\xFE\xFF", "", "UTF-16 text", toUtf8},
    {"PK\x03\x04", "", "a zip archive", "unzip"},
    {"BZh", "", "compressed with bzip2", "bunzip2 --keep"},
    {"\xFD\x37zXZ", "", "compressed with xz", "unxz --keep"},
    {"\x28\xB5\x2F\xFD", "", "compressed with zstd", "unzstd"},
    {"version https://git-lfs", "", "a Git LFS pointer, not the file itself", "git lfs pull --include"},
});

Error refuse(const std::string& path, std::string_view what, std::string_view command)
{
    std::string message = path + " is " + std::string(what);
    if (!command.empty())
        message += ". Open what this makes of it: " + std::string(command) + ' ' + shellQuote({path});
    return {message};
}

} // namespace

Result<Importer> importerFor(const std::string& path)
{
    auto stream = TextStream::open(path);
    if (!stream)
        return Importer(); // The reader of recordings says why.
    std::string start(4096, '\0');
    start.resize(stream->read(start));

    const std::size_t first = start.find_first_not_of(" \t\r\n");
    if (first == std::string::npos ? start.size() > 1024 : start[first] == '{' || start[first] == '[')
        return Importer(importJson);
    const bool database = start.starts_with("SQLite format 3\0"sv);
    const bool recording = start.starts_with("\x89WGP");
    if (stream->isCompressed() && start.empty())
        return refuse(path, "a gzip file that is empty, damaged or cut short", "");
    if (stream->isCompressed())
        return refuse(path, "a gzip file that holds no JSON", database || recording ? "gunzip --keep" : "");
    if (database)
        return Importer(importNsight);
    for (const Unreadable& format : unreadable) {
        if ((!format.start.empty() && start.starts_with(format.start)) ||
            (!format.ending.empty() && path.ends_with(format.ending) && !recording && !start.empty()))
            return refuse(path, format.what, format.command);
    }
    return Importer();
}

} // namespace wg
