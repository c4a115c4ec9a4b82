#include "app/cli/record_settings.h"
#include "core/advice/advice.h"
#include "core/advice/advice_notices.h"
#include "core/analysis/memory/out_of_memory.h"
#include "core/analysis/time/notices.h"
#include "core/analysis/time/summary.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/load/run_loader.h"
#include "core/record/output_name.h"
#include "core/record/remote/client.h"
#include "core/record/remote/server.h"

#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

namespace wg::cli {
namespace {

constexpr DurationNs betweenProgressNs = 2 * second;

/// More distinct names than this come from NVTX ranges with running numbers, which the summary does not need.
constexpr std::size_t namesForSummary = 100'000;
constexpr std::size_t findingsShown = 3;

/// Named for the script where the program is Python, and numbered so that it replaces nothing unless asked to.
std::string defaultOutput(const RecordArguments& arguments)
{
    const std::vector<std::string>& command = arguments.command;
    const auto script =
        std::find_if(command.begin(), command.end(), [](const std::string& word) { return word.ends_with(".py"); });
    std::string stem(command.empty() ? "" : fileName(script != command.end() ? *script : command[0]));
    if (script != command.end())
        stem.resize(stem.size() - 3);
    std::string path = stem + ".wgp";
    for (int number = 2; !arguments.force && fileExists(path); ++number)
        path = fmt::format("{}-{}.wgp", stem, number);
    return path;
}

volatile std::sig_atomic_t interrupted = 0;

/// Null if the user does not want to wait, or it does not fit in memory.
RunPtr readForSummary(RunLoader& loader)
{
    std::signal(SIGINT, [](int) { interrupted = 1; });
    TimeNs nextProgressNs = steadyClockNs() + betweenProgressNs / 2;
    while (interrupted == 0 && loader.advance(50 * millisecond) == RunLoader::Progress::Reading) {
        if (steadyClockNs() < nextProgressNs)
            continue;
        nextProgressNs += betweenProgressNs;
        say(fmt::format("reading the recording for its summary: {:.0f}% (Ctrl+C skips this)",
                        100 * loader.fractionRead()));
    }
    std::signal(SIGINT, SIG_DFL);
    if (loader.refusal())
        say(loader.refusal()->message);
    return interrupted == 0 && !loader.refusal() ? loader.snapshot() : nullptr;
}

void printEnding(const std::string& path, const RecordOutcome& outcome)
{
    auto loader = RunLoader::open(path, {.mostNames = namesForSummary});
    const RunPtr run = loader ? readForSummary(*loader) : nullptr;
    const std::string next = fmt::format("open it with `{}`", shellQuote({"warpglass", "view", path}));
    if (!run) {
        for (const NoticeRecord& notice : outcome.notices)
            say(notice.message);
        if (outcome.lostRecords > 0)
            say(formatCount(outcome.lostRecords) + " of the trace's records were lost.");
        if (loader)
            say(fmt::format("wrote {}; {}", path, next));
        return;
    }
    for (const NoticeRecord& notice : noticesOf(*run)) {
        if (notice.code != "program-failed")
            say(notice.message);
    }
    const Summary summary = summarize(*run);
    const std::string work = fmt::format("{}, GPU busy {} of {}", formatCounted(summary.kernels, "kernel"),
                                         formatDuration(static_cast<double>(summary.gpuBusyNs)),
                                         formatDuration(static_cast<double>(summary.wallNs)));
    say(fmt::format("wrote {} ({}, {}); {}", path, formatBytes(static_cast<double>(loader->bytesRead())),
                    summary.hasGpuTimes ? work : "GPU work not measured", next));
    for (const MemoryUse& use : MemoryUse::of(*run)) {
        if (const std::optional<OutOfMemory>& end = outOfMemoryOf(use)) {
            std::ranges::for_each(describeOutOfMemory(use, *end), say);
            break;
        }
    }
    for (const NoticeRecord& notice : adviceNotices(*run))
        say(notice.message);
    const Advice advice = advise(Model::of(*run), {.quick = true});
    for (std::size_t i = 0; i < std::min(advice.findings.size(), findingsShown); ++i) {
        const Finding& finding = advice.findings[i];
        say(fmt::format("  {}. {}{}", i + 1, finding.title,
                        finding.savingNs ? ". Saves " + describeSaving(advice, finding)
                        : finding.isAboutMemory && finding.line != 0
                            ? fmt::format(" ({}:{})", fileName(finding.file), finding.line)
                            : ""));
    }
}

} // namespace

int runRecord(const RecordArguments& arguments)
{
    const auto settings = settingsFrom(arguments);
    if (!settings)
        return fail(settings.error());
    const auto output = arguments.output.empty() ? defaultOutput(arguments) : expandOutputName(arguments.output);
    if (!output)
        return fail(output.error());
    const RecordRequest request{arguments.command, *output, arguments.force, *settings, say};
    const RecordOutcome outcome =
        arguments.ssh
            ? recordRemotely({*arguments.ssh, arguments.sshWarpglass, arguments.sshFolder, arguments.sshVariables},
                             request)
            : record(request);
    std::signal(SIGPIPE, SIG_IGN); // A closed standard error must not change the program's exit status.
    if (!outcome.problem)
        say(outcome.problem.error().message);
    if (outcome.ran && !arguments.quiet)
        printEnding(*output, outcome);
    return outcome.status;
}

int runServe()
{
    const Status served = serveRecording(say);
    return served ? 0 : fail(served.error());
}

} // namespace wg::cli
