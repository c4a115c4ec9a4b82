#include "core/load/files/gather_files.h"

#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/load/files/file_formats.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <unistd.h>

namespace wg {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view standardInput = "-";

fs::file_type typeOf(const std::string& path)
{
    std::error_code ignored;
    return path == standardInput ? fs::file_type::fifo : fs::status(path, ignored).type();
}

/// "rank2" comes before "rank10", since GPUs are numbered in the order of the files.
bool isBeforeByNumber(const std::string& a, const std::string& b)
{
    return strverscmp(a.c_str(), b.c_str()) < 0;
}

struct FolderListing {
    std::vector<std::string> traces; ///< Those in the folder, or else those in its subfolders, and so on.
    std::vector<std::string> deeper; ///< Those of the levels below, which are often other runs.
};

FolderListing listFolder(const std::string& top, bool isUnpacked)
{
    constexpr int deepest = 6; // XLA writes to LOGS/plugins/profile/DATE.
    FolderListing listing;
    std::vector<fs::path> folders{top};
    bool hasTraces = false;
    for (int depth = 0; depth < deepest; ++depth) {
        std::vector<std::string>& found = hasTraces ? listing.deeper : listing.traces;
        for (const fs::path& folder : std::exchange(folders, {})) {
            std::error_code error;
            for (fs::directory_iterator at(folder, error), end; at != end; at.increment(error)) {
                std::string name = at->path().filename();
                // Of an archive's members with one name, the earlier ones become NAME.~1~ or NAME~1.
                if (const std::size_t tilde = name.find('~');
                    isUnpacked && !hasTraceName(name) && tilde != std::string::npos)
                    name.resize(std::min(name.find(".~"), tilde));
                if (name.starts_with('.'))
                    continue;
                if (at->is_directory(error) && !at->is_symlink(error))
                    folders.push_back(at->path());
                else if (hasTraceName(name) && (at->is_regular_file(error) || at->is_symlink(error)))
                    found.push_back(at->path());
            }
        }
        hasTraces = hasTraces || !std::ranges::all_of(listing.traces, isUnrelatedJson);
    }
    std::erase_if(listing.traces, [](const fs::path& path) {
        return path.extension() == ".nsys-rep" && fileExists(fs::path(path).replace_extension(".sqlite"));
    });
    std::erase_if(listing.deeper, isUnrelatedJson);
    std::ranges::sort(listing.traces, isBeforeByNumber);
    std::ranges::sort(listing.deeper);
    return listing;
}

/// Gives the file a plain name, since nsys goes by its ending and unzip takes it for a pattern.
Result<std::string> linkTo(const InputFile& file, const InputFile& made, std::string_view name)
{
    std::string link = made.temporary->file(name);
    if (symlink(realPath(file.path).c_str(), link.c_str()) != 0)
        return systemError("cannot write " + link);
    return link;
}

class Gatherer {
public:
    explicit Gatherer(std::stop_token stop) : m_stop(std::move(stop)) {}

    void add(const InputFile& file)
    {
        if (const Status added = tryToAdd(file); !added)
            files.push_back({.path = file.path, .name = file.name, .problem = added.error().message});
    }

    std::vector<InputFile> files;

private:
    Status tryToAdd(const InputFile& file)
    {
        const fs::file_type type = typeOf(file.path);
        if (type == fs::file_type::directory)
            return addFolder(file);
        const bool isPipe = type == fs::file_type::fifo;
        const Result<FileFormat> format = isPipe ? FileFormat::Other : formatOf(file);
        WG_TRY(format);
        if (!isPipe && !isContainer(*format)) {
            files.push_back(file);
            return {};
        }
        auto folder = TemporaryFolder::create();
        WG_TRY(folder);
        InputFile made{folder->file("input"), file.name};
        made.temporary = std::make_shared<TemporaryFolder>(std::move(*folder));
        if (isPipe)
            WG_TRY(copyPipe(file, made));
        else if (*format == FileFormat::NsightReport)
            WG_TRY(exportReport(file, made));
        else
            WG_TRY(unpack(file, *format, made));
        return tryToAdd(made);
    }

    Status addFolder(const InputFile& folder)
    {
        const auto [traces, deeper] = listFolder(folder.path, folder.temporary != nullptr);
        if (traces.empty())
            return Error{folder.name + " holds no recording or trace (.wgp, .digest, .json, .json.gz, .sqlite or "
                                       ".nsys-rep). Archives in it must be named one by one"};
        const auto nameOf = [&](const std::string& path) { return folder.name + path.substr(folder.path.size()); };
        const auto leaveOut = [&](const std::string& path, const std::string& why) {
            files.push_back({.name = nameOf(path), .problem = nameOf(path) + why});
        };
        for (const std::string& path : traces) {
            const InputFile file{path, nameOf(path), folder.temporary};
            std::error_code error;
            if (fs::is_symlink(path, error) && (folder.temporary || !fs::is_regular_file(path, error)))
                leaveOut(path, " is a link to no file, or is a link in an archive, which could lead anywhere");
            else if (const auto format = formatOf(file);
                     format && (*format == FileFormat::Tar || *format == FileFormat::Zip))
                leaveOut(path, " is an archive: open it by itself"); // One that holds itself would never end.
            else
                add(file);
        }
        if (!deeper.empty())
            leaveOut(deeper.front(),
                     (deeper.size() > 1 ? " and " + std::to_string(deeper.size() - 1) + " more lie" : " lies") +
                         " deeper than the other traces. Name its folder too, if it is part of the job");
        return {};
    }

    /// An endless pipe or a small archive must not fill the disk.
    Status mayGoOn(const InputFile& made) const
    {
        constexpr std::uintmax_t spareBytes = 64 << 20;
        std::error_code ignored;
        if (m_stop.stop_requested())
            return Error{"reading was cancelled"};
        if (fs::space(made.temporary->path(), ignored).available < spareBytes)
            return Error{made.name + " does not fit in " + parentFolder(made.temporary->path()) +
                         ": set TMPDIR to a folder with more room"};
        return {};
    }

    Status copyPipe(const InputFile& pipe, const InputFile& copy) const
    {
        constexpr int pollMs = 20;
        // O_NONBLOCK keeps open() from waiting for the pipe's writer, which could not be cancelled.
        const UniqueFd in(pipe.path == standardInput ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                     : open(pipe.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (!in)
            return systemError("cannot read " + pipe.name);
        if (isatty(in.get()) != 0)
            return Error{"standard input is a terminal: pipe a recording or a trace into it, or name a file"};
        const UniqueFd out(open(copy.path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        std::string buffer(std::size_t{1} << 20, '\0');
        for (pollfd ready{in.get(), POLLIN, 0};;) {
            WG_TRY(mayGoOn(copy));
            if (poll(&ready, 1, pollMs) <= 0)
                continue;
            const ssize_t count = read(in.get(), buffer.data(), buffer.size());
            if (count == 0)
                return {};
            if (count < 0 && errno != EINTR && errno != EAGAIN)
                return systemError("cannot read " + pipe.name);
            if (count > 0 && !writeAll(out.get(), {buffer.data(), static_cast<std::size_t>(count)}))
                return systemError("cannot keep " + pipe.name + " in " + parentFolder(copy.temporary->path()));
        }
    }

    Status convert(const std::vector<std::string>& command, const InputFile& from, const InputFile& made) const
    {
        const auto output = runCommand(command, [&] { return mayGoOn(made); });
        WG_TRY(output);
        if (output->status == 0 && fileExists(made.path))
            return {};
        const std::string_view said = trim(output->err.empty() ? output->out : output->err);
        std::string reason(said.substr(0, 300));
        std::ranges::replace(reason, '\n', ' ');
        return Error{std::string(fileName(command[0])) + " could not read " + from.name + ": " + reason};
    }

    Status exportReport(const InputFile& report, InputFile& made) const
    {
        const std::optional<std::string> nsys = findProgram("nsys");
        if (!nsys)
            return Error{report.name +
                         " is an Nsight Systems report, and nsys, which reads those, is not on PATH. Open "
                         "what this makes of it on a machine that has it: nsys export --type sqlite " +
                         (report.temporary ? "FILE" : shellQuote({report.path}))};
        const auto link = linkTo(report, made, "report.nsys-rep");
        WG_TRY(link);
        made.path = made.temporary->file("report.sqlite");
        return convert({*nsys, "export", "--type=sqlite", "--include-json=true", "--output=" + made.path, *link},
                       report, made);
    }

    /// Both programs keep what they write inside the folder, whatever names the archive has.
    Status unpack(const InputFile& archive, FileFormat format, InputFile& made) const
    {
        const auto link = linkTo(archive, made, ".archive");
        WG_TRY(link);
        made.path = made.temporary->path();
        const auto command =
            format == FileFormat::Zip
                ? std::vector<std::string>{"unzip", "-qq", "-B", "-P", "", *link, "-d", made.path}
                : std::vector<std::string>{
                      "tar", "-xf",    *link, "--no-same-owner", "--no-overwrite-dir", "--backup=numbered",
                      "-C",  made.path};
        if (!findProgram(command[0]))
            return Error{archive.name + " is an archive, and opening it needs " + command[0] +
                         ", which is not on PATH"};
        return convert(command, archive, made);
    }

    std::stop_token m_stop;
};

} // namespace

Result<std::vector<InputFile>> gatherFiles(const std::vector<std::string>& paths, const std::stop_token& stop)
{
    if (paths.empty())
        return Error{"there is no file to open"};
    Gatherer gatherer(stop);
    for (const std::string& path : paths) {
        if (path != standardInput && access(path.c_str(), F_OK) != 0)
            return systemError("cannot open " + path);
        gatherer.add({path, path == standardInput ? "standard input" : path});
    }
    return std::move(gatherer.files);
}

bool needsGathering(const std::vector<std::string>& paths)
{
    return std::ranges::any_of(paths, [](const std::string& path) {
        if (const fs::file_type type = typeOf(path); type == fs::file_type::directory || type == fs::file_type::fifo)
            return true;
        const Result<FileFormat> format = formatOf({path});
        return format && isContainer(*format);
    });
}

} // namespace wg
