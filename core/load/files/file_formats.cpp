#include "core/load/files/file_formats.h"

#include "core/base/text.h"
#include "core/load/json/text_stream.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace wg {
namespace {

using namespace std::string_view_literals;

/// The first bytes of a file, after gzip.
struct FileStart {
    std::string_view path;
    std::string bytes;
    std::string text; ///< Without spaces and quotes, in which writers of one format differ.

    bool isNamed(std::initializer_list<std::string_view> endings) const
    {
        return std::ranges::any_of(endings, [this](std::string_view ending) { return path.ends_with(ending); });
    }
    bool opensWith(std::initializer_list<std::string_view> openings) const
    {
        return std::ranges::any_of(openings, [this](std::string_view opening) { return text.starts_with(opening); });
    }
};

struct UnreadableFormat {
    bool (*matches)(const FileStart&);
    std::string_view what;
    std::string_view converter; ///< A command. The file's name follows it.
};

bool isNsightComputeCsv(const FileStart& start)
{
    // The program's own output may come before the table.
    return start.opensWith({"==PROF==", "KernelName,"}) || contains(start.text, "ID,ProcessID,ProcessName,Host");
}

bool isRocprofOutput(const FileStart& start)
{
    return start.opensWith({"{rocprofiler-sdk-tool:", "Kind,Agent_Id,", "Correlation_Id,Dispatch_Id,",
                            "Index,KernelName,", "Dispatch_ID,GPU_ID,", "Name,Calls,TotalDurationNs",
                            "Domain,Function,Process_Id"}) ||
           (start.opensWith({"{traceEvents:[{}"}) && containsAny(start.text, {"CPUHIPAPI", "CPUHSAAPI"}));
}

constexpr auto unreadableFormats = std::to_array<UnreadableFormat>({
    {[](const FileStart& s) { return s.bytes.starts_with("NVR") || s.isNamed({".ncu-rep"}); },
     "an Nsight Compute report, which Warpglass does not read. To measure counters, run the program under `warpglass "
     "record --collect counters`"},
    {[](const FileStart& s) { return !s.opensWith({"{", "["}) && isNsightComputeCsv(s); },
     "Nsight Compute's CSV output, which Warpglass does not read. To measure counters, run the program under "
     "`warpglass record --collect counters`"},
    {isRocprofOutput, "rocprof's output, which Warpglass does not read. It does read torch.profiler's traces of ROCm"},
    {[](const FileStart& s) {
         return s.opensWith({"[{children:["}) || s.isNamed({".hatchet", ".hatchet_msgpack", ".chrome_trace"});
     },
     "a profile of Triton's Proton, which Warpglass does not read. Run the program under `warpglass record`"},
    {[](const FileStart& s) {
         return s.bytes.starts_with('\x80') && containsAny(s.bytes, {"segments", "device_traces"});
     },
     "a PyTorch memory snapshot, which Warpglass does not read. Run the program under `warpglass record --collect "
     "memory`, or under torch.profiler with profile_memory=True"},
    {[](const FileStart& s) { return s.isNamed({".xplane.pb"}); },
     "an XLA profile. Open the .trace.json.gz that was written beside it"},
    {[](const FileStart& s) { return s.isNamed({".qdrep"}); }, "an old Nsight Systems report",
     "nsys export --type sqlite"},
    {[](const FileStart& s) { return s.isNamed({".qdstrm"}); }, "an Nsight Systems capture that was not imported",
     "QdstrmImporter --input-file"},
    {[](const FileStart& s) { return s.isNamed({".pftrace"}); }, "a binary Perfetto trace", "traceconv json"},
    {[](const FileStart& s) { return s.opensWith({"\xFF\xFE", "\xFE\xFF"}); }, "UTF-16 text",
     "iconv -f UTF-16 -t UTF-8 -o trace.json"},
    {[](const FileStart& s) { return s.opensWith({"BZh"}); }, "compressed with bzip2", "bunzip2 --keep"},
    {[](const FileStart& s) { return s.opensWith({"\xFD\x37zXZ"}); }, "compressed with xz", "unxz --keep"},
    {[](const FileStart& s) { return s.opensWith({"\x28\xB5\x2F\xFD"}); }, "compressed with zstd", "unzstd"},
    {[](const FileStart& s) { return s.opensWith({"versionhttps://git-lfs"}); },
     "a Git LFS pointer, not the file itself", "git lfs pull --include"},
});

Error refuseFormat(const InputFile& file, std::string_view what, std::string_view converter)
{
    std::string message = file.name + " is " + std::string(what);
    if (!converter.empty())
        message += ". Open what this makes of it: " + std::string(converter) + ' ' +
                   (file.temporary ? "FILE" : shellQuote({file.path}));
    return {message};
}

bool isTar(const FileStart& start)
{
    constexpr std::size_t magicAt = 257;
    constexpr std::string_view magic = "ustar";
    // The end of the first member's name keeps text that happens to hold the word from passing.
    return (start.bytes.size() > magicAt + magic.size() && start.bytes.compare(magicAt, magic.size(), magic) == 0 &&
            start.bytes.find('\0') < magicAt) ||
           (!start.opensWith({"{", "["}) && start.isNamed({".tar.xz", ".txz", ".tar.bz2", ".tar.zst"}));
}

} // namespace

Result<FileFormat> formatOf(const InputFile& file)
{
    using enum FileFormat;
    auto stream = TextStream::open(file.path);
    if (!stream)
        return Other; // The reader of recordings says why.
    FileStart start{file.path, std::string(4096, '\0')};
    start.bytes.resize(stream->read(start.bytes));
    const bool isCompressed = stream->isCompressed();
    if (start.bytes.empty())
        return isCompressed
                   ? Result<FileFormat>(refuseFormat(file, "a gzip file that is empty, damaged or cut short", ""))
                   : Other;

    const bool isSqlite = start.bytes.starts_with("SQLite format 3\0"sv);
    const bool isReport = start.bytes.starts_with("NVIDIA Tegra Profiler Report") && !start.isNamed({".qdrep"});
    if (isSqlite || isReport || start.bytes.starts_with("\x89WGP")) {
        if (isCompressed)
            return refuseFormat(file, "a gzip file that holds no JSON", "gunzip --keep");
        return isSqlite ? Sqlite : isReport ? NsightReport : Other;
    }
    start.text = start.bytes;
    std::erase_if(start.text, [](char c) { return contains(" \t\r\n\"", {&c, 1}); });
    if (isTar(start))
        return Tar;
    if (start.bytes.starts_with("PK\x03\x04") && !isCompressed)
        return Zip;
    for (const UnreadableFormat& format : unreadableFormats) {
        if (format.matches(start))
            return refuseFormat(file, format.what, format.converter);
    }
    const std::string_view content = trim(start.bytes);
    if (content.empty() ? start.bytes.size() > 1024 : content.starts_with('{') || content.starts_with('['))
        return Json;
    if (isCompressed)
        return refuseFormat(file, "a gzip file that holds no JSON", "");
    return start.isNamed({".nsys-rep"}) ? NsightReport : Other;
}

bool hasTraceName(std::string_view path)
{
    std::string name(fileName(path));
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    if (FileStart{name}.isNamed({".gz", ".xz", ".zst", ".bz2"}))
        name.resize(name.rfind('.'));
    return FileStart{name}.isNamed({".wgp", ".digest", ".json", ".sqlite", ".nsys-rep"});
}

bool isUnrelatedJson(const std::string& path)
{
    auto stream = TextStream::open(path);
    std::string start(4096, '\0');
    start.resize(stream ? stream->read(start) : 0);
    return (trim(start).starts_with('{') || trim(start).starts_with('[')) &&
           !containsAny(start, {"traceEvents", "schemaVersion", "deviceProperties", "displayTimeUnit", "\"ph\""});
}

} // namespace wg
