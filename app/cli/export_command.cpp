#include "app/cli/commands.h"
#include "app/cli/open_run.h"
#include "core/analysis/stacks/host_time.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/export/digest_export.h"
#include "core/export/folded.h"
#include "core/export/perfetto_export.h"
#include "core/export/recording_copy.h"
#include "core/export/sql_export.h"
#include "core/format/recording_writer.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg::cli {
namespace {

std::string inputName(const ExportArguments& arguments)
{
    return arguments.files.size() == 1 ? arguments.files.front() : "the job";
}

Status writeRecording(const ExportArguments& arguments, const std::string& path)
{
    const auto file = RecordingWriter::create(path, true);
    WG_TRY(file);
    const Stripping stripped = arguments.keepOwnCode ? Stripping::KeepOwnCode : Stripping::All;
    const auto copied = copyRecording(arguments.files, **file, arguments.strip ? stripped : Stripping::None);
    WG_TRY(copied);
    if (const Status written = (*file)->status(); !written)
        return Error{arguments.output + ": " + written.error().message};
    warnAboutFiles(copied->fileNotices);
    if (!copied->complete)
        say(inputName(arguments) + " is incomplete; the copy holds all of it that can be read");
    if (arguments.keepOwnCode)
        say("kept " + formatCounted(copied->cubins, "cubin") + " and " +
            formatCounted(copied->sourceFiles, "source file"));
    return {};
}

/// The stacks of such a trace were made from its ranges, and lack the annotations among them.
bool hasCallsAsRanges(const Run& run)
{
    for (const EventType& type : run.types) {
        if (type.range == RangeKind::Python)
            return true;
    }
    bool hasPythonFrames = false;
    for (const FrameRecord& frame : run.frames)
        hasPythonFrames = hasPythonFrames || !frame.file.empty();
    return run.wasImported() && !hasPythonFrames;
}

Status writeFolded(const ExportArguments& arguments, const std::string& path)
{
    const auto run = openRun(arguments.files);
    WG_TRY(run);
    warnAboutFiles((*run)->notices);
    if (!(*run)->digests.empty())
        return Error{"a digest has no stacks. Export the recording that it was made from"};
    if (arguments.time != "gpu") {
        if (!hasHostSamples(**run))
            return Error{inputName(arguments) +
                         " has no host samples; record with no --collect, or with --collect stacks"};
        return writeFile(
            path, foldedText(
                      flameOf(**run, {.time = arguments.time == "host" ? FlameTime::Host : FlameTime::HostWhileIdle})));
    }
    const bool byStacks = hasLaunchStacks(**run) && !hasCallsAsRanges(**run);
    if (!hasLaunchStacks(**run))
        say(inputName(arguments) +
            " has no call stacks, so the paths are NVTX ranges; record with --collect stacks for them");
    const Flame flame = flameOf(**run, {.grouping = byStacks ? FlameGrouping::Stacks : FlameGrouping::Ranges});
    if (flame.estimated)
        say("each kernel's total is exact; its split among ranges is estimated from a sample of the launches");
    if (flame.carriedNs > 0)
        say("each kernel's total is exact; " + formatPercent(flame.carriedShare()) +
            " of the time has stacks that are carried over from the detailed steps");
    return writeFile(path, foldedText(flame));
}

template <Status (*Write)(const Run&, const std::string&)>
Status writeRun(const ExportArguments& arguments, const std::string& path)
{
    const auto run = openRun(arguments.files);
    WG_TRY(run);
    warnAboutFiles((*run)->notices);
    if (const Status written = Write(**run, path); !written)
        return Error{arguments.output + ": " + written.error().message};
    if (!(*run)->digests.empty())
        say("a digest has no events, so the export has none for its ranks");
    if ((*run)->state != RunState::Complete)
        say(inputName(arguments) + " is incomplete; the export holds all of it that can be read");
    return {};
}

Status writeDigest(const ExportArguments& arguments, const std::string& path)
{
    const auto run = openRun(arguments.files);
    WG_TRY(run);
    warnAboutFiles((*run)->notices);
    return exportDigest(**run, arguments.files.size() == 1 ? realPath(arguments.files.front()) : "", path);
}

struct Format {
    std::string_view name;
    bool canStrip = false;
    /// Writes the whole export to `path`, a temporary file that already exists and may be replaced.
    Status (*write)(const ExportArguments& arguments, const std::string& path) = nullptr;
};

constexpr auto formats = std::to_array<Format>({
    {"wgp", true, writeRecording},
    {"perfetto", false, writeRun<exportPerfetto>},
    {"sqlite", false, writeRun<exportSql>},
    {"folded", false, writeFolded},
    {"digest", false, writeDigest},
});

Error alreadyExists(const std::string& path)
{
    return {path + " already exists: choose another name with -o, or overwrite it with --force"};
}

Status checkOutput(const ExportArguments& arguments)
{
    struct stat output{};
    struct stat input{};
    if (arguments.output.empty())
        return Error{"-o needs a file name"};
    if (arguments.output == "-")
        return Error{"an export cannot go to standard output: give -o a file name"};
    if (stat(arguments.output.c_str(), &output) != 0)
        return {};
    if (!S_ISREG(output.st_mode))
        return Error{arguments.output + " is not a regular file"};
    for (const std::string& file : arguments.files) {
        if (stat(file.c_str(), &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return Error{arguments.output + " is the recording itself: choose another name with -o"};
    }
    return arguments.force ? Status() : alreadyExists(arguments.output);
}

Status moveIntoPlace(const std::string& partial, const std::string& output, bool replace)
{
    if (renameat2(AT_FDCWD, partial.c_str(), AT_FDCWD, output.c_str(), replace ? 0 : RENAME_NOREPLACE) == 0)
        return {};
    // NFS lacks RENAME_NOREPLACE, but there a link fails in the same way if the name is taken.
    if (errno == EINVAL && link(partial.c_str(), output.c_str()) == 0)
        return {};
    return errno == EEXIST ? alreadyExists(output) : systemError("cannot write " + output);
}

/// An export that is interrupted leaves nothing behind. One that meets a limit on file sizes fails with a message.
void removeOnSignal(const std::string& path)
{
    static std::string doomed;
    doomed = path;
    std::signal(SIGXFSZ, SIG_IGN);
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
        const auto before = std::signal(number, [](int received) {
            unlink(doomed.c_str());
            std::signal(received, SIG_DFL);
            std::raise(received);
        });
        if (before == SIG_IGN)
            std::signal(number, SIG_IGN);
    }
}

/// The user knows nothing of the temporary file's name.
Error aboutOutput(Error error, const std::string& partial, const std::string& output)
{
    if (const std::size_t at = error.message.find(partial); at != std::string::npos)
        error.message.replace(at, partial.size(), output);
    return error;
}

Status exportTo(const Format& format, const ExportArguments& arguments)
{
    if (arguments.strip && !format.canStrip)
        return Error{"--strip does not apply to --to " + arguments.format + "; strip to a .wgp first, and export that"};
    if (arguments.time != "gpu" && format.write != writeFolded)
        return Error{"--time applies only to --to folded"};
    WG_TRY(checkOutput(arguments));
    std::string partial = parentFolder(arguments.output) + "/.warpglass-export-XXXXXX";
    if (!UniqueFd(mkostemp(partial.data(), O_CLOEXEC)))
        return systemError("cannot write " + arguments.output);
    removeOnSignal(partial);
    Status status = format.write(arguments, partial);
    if (status)
        status = moveIntoPlace(partial, arguments.output, arguments.force);
    else
        status = aboutOutput(status.error(), partial, arguments.output);
    unlink(partial.c_str());
    return status;
}

} // namespace

std::string exportFormatNames()
{
    std::vector<std::string> names;
    for (const Format& format : formats)
        names.emplace_back(format.name);
    return join(names, ", ");
}

int runExport(const ExportArguments& arguments)
{
    const auto format = std::ranges::find(formats, arguments.format, &Format::name);
    if (format == formats.end())
        return fail({"cannot export to \"" + arguments.format + "\"; choose from " + exportFormatNames()});
    const Status exported = exportTo(*format, arguments);
    return exported ? 0 : fail(exported.error());
}

} // namespace wg::cli
