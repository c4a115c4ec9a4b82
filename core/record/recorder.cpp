#include "core/record/recorder.h"

#include "core/base/system/install.h"
#include "core/base/system/process.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/capture/cupti/cupti_api.h"
#include "core/capture/cupti/cupti_search.h"
#include "core/capture/cupti/driver_api.h"
#include "core/format/pause_protocol.h"
#include "core/format/recording_writer.h"
#include "core/record/capture_router.h"
#include "core/record/launchers.h"
#include "core/record/metric_catalog.h"
#include "core/record/pause_control.h"
#include "core/record/run_description.h"
#include "core/record/target_process.h"

#include <unistd.h>

namespace wg {
namespace {

constexpr int cannotStart = 126;
constexpr int notFound = 127;

Status completeSettings(CaptureSettings& settings)
{
    WG_TRY(checkInjectedLibrary());
    const auto driver = Driver::load();
    settings.driverVersion = driver ? driver->version() : 0;
    settings.libraryFolder = libraryFolder();
    if (!settings.cuptiPath.empty()) {
        const auto chosen = findCupti(settings);
        WG_TRY(chosen);
        settings.cuptiPath = realPath(parentFolder(*chosen)) + '/' + std::string(fileName(*chosen));
        if (const auto loaded = Cupti::load(settings.cuptiPath, Cupti::Use::Trace); !loaded)
            return Error{"--cupti: " + loaded.error().message};
    }
    return {};
}

Status checkMetrics(const RecordRequest& request)
{
    // Without a catalogue (no CUPTI here, or an old one) the target's own CUPTI has the last word, in a notice.
    const CaptureSettings& settings = request.settings;
    const auto catalog = MetricCatalog::open(settings);
    if (!catalog)
        return {};
    const auto cost = catalog->costOf(settings.metrics, settings.launchCount != 0);
    WG_TRY(cost);
    const std::string budget = formatDuration(static_cast<double>(settings.replayBudgetNs));
    request.announce(
        formatCounted(cost->metrics.size(), "counter") + " on " + catalog->chip() + " in " +
        formatCounted(cost->passes, "pass", "passes") +
        (settings.launchCount != 0 ? ", each a replay of the launch" : ", one in each step of a loop") +
        (settings.replayBudgetNs == 0 ? ", with no limit on time" : ", for at most " + budget + " of pauses"));
    return {};
}

RunEndRecord receiveUntilExit(const RecordRequest& request, TargetProcess& target, Receiver& receiver,
                              CaptureRouter& router, PauseControl& pause)
{
    std::optional<RunEndRecord> end;
    TimeNs lastRoundNs = wallClockNs();
    for (std::size_t seen = 0; !end;) {
        const bool heard = receiver.pump(router, PauseControl::intervalNs, target.eventFd());
        if (const TimeNs sinceNs = std::exchange(lastRoundNs, wallClockNs()); lastRoundNs - sinceNs > second)
            router.noteStall({sinceNs, lastRoundNs});
        else if (!heard && lastRoundNs - sinceNs >= PauseControl::intervalNs)
            router.noteCaughtUp();
        pause.update(router);
        for (; seen < router.notices().size(); ++seen) {
            if (router.notices()[seen].code == "replay-stuck")
                request.announce(router.notices()[seen].message);
        }
        if (const std::string progress = router.takeProgress(); !progress.empty())
            request.announce(printable(progress));
        end = target.update();
    }
    // Workers often end just after their parent. One that lives on must not hold the user's terminal.
    const TimeNs deadline = steadyClockNs() + 400 * millisecond;
    bool arrived = true;
    while ((arrived || receiver.openConnections() > 0) && steadyClockNs() < deadline)
        arrived = receiver.pump(router, receiver.openConnections() > 0 ? 20 * millisecond : 0);
    receiver.readClosed(router);
    return *end;
}

Result<std::map<std::string, std::string>> targetVariables(const CaptureSettings& settings,
                                                           const TemporaryFolder& folder)
{
    std::map<std::string, std::string> variables{{injectionVariable, injectedLibraryPath()},
                                                 {"NVTX_INJECTION64_PATH", injectedLibraryPath()},
                                                 {captureFolderVariable, folder.path()}};
    if (!settings.mpi && !settings.openMp)
        return variables;
    // LD_PRELOAD has no way to quote its separators.
    const auto canList = [](const std::string& path) { return !containsAny(path, {" ", ":"}); };
    const std::string libraries = canList(libraryFolder()) ? libraryFolder() : folder.file("lib");
    if (libraries != libraryFolder() &&
        (!canList(libraries) || symlink(libraryFolder().c_str(), libraries.c_str()) != 0))
        return Error{"`mpi` and `openmp` need a path without spaces or colons. Set TMPDIR to such a folder"};
    std::vector<std::string> preloaded;
    for (const auto& [isOn, name] : {std::pair(settings.mpi, "mpi"), {settings.openMp, "openmp"}}) {
        if (isOn && !fileExists(preloaded.emplace_back(libraries + "/libwarpglass-" + name + ".so")))
            return Error{"this install is incomplete: " + preloaded.back() + " is missing"};
    }
    preloaded.push_back(libraries + '/' + std::string(fileName(injectedLibraryPath())));
    // An MPI tool of the user's comes after us, since it calls PMPI itself. AddressSanitizer insists on being first.
    if (const std::string own = environmentValue("LD_PRELOAD"); !own.empty())
        preloaded.insert(contains(own, "asan") ? preloaded.begin() : preloaded.end(), own);
    variables["LD_PRELOAD"] = join(preloaded, ":");
    return variables;
}

void explainEmptyRun(const RecordRequest& request, const TargetProcess& target, SourceWriter& out)
{
    if (const std::optional<std::uint32_t> user = target.otherUser())
        return out.notice("process-not-recorded",
                          "The program was not recorded, because " + explainOtherUser(*user) + '.');
    std::string message = "The program used no CUDA, so the recording is empty.";
    if (request.settings.driverVersion == 0)
        message += " This machine has no NVIDIA driver: see `warpglass doctor`.";
    if (const std::string hint = environmentLossHint(request.command); !hint.empty())
        message += ' ' + hint;
    out.notice("no-cuda", message);
}

/// `outcome` holds the status for a failure at the present step.
Status recordProgram(RecordRequest& request, const std::string& program, RecordOutcome& outcome)
{
    TargetProcess target;
    WG_TRY(completeSettings(request.settings));
    if (request.settings.counters)
        WG_TRY(checkMetrics(request));
    request.settings.startNow();
    const auto folder = TemporaryFolder::create();
    WG_TRY(folder);
    WG_TRY(writeFile(folder->file(settingsFileName), encodeOne(request.settings).payload));
    auto receiver = Receiver::listen(folder->file(socketFileName));
    WG_TRY(receiver);
    const auto created = RecordingWriter::prepare(request.outputPath, request.overwrite);
    WG_TRY(created);
    RecordingWriter& file = **created;

    if (request.settings.startPaused)
        WG_TRY(writeFile(pauseFileIn(folder->path()), std::to_string(request.settings.startNs)));
    PauseControl pause(folder->path(), file.currentPath(), request.controlFd);
    CaptureRouter router(file, folder->path(), request.settings);
    const auto variables = targetVariables(request.settings, *folder);
    WG_TRY(variables);
    if (Status started = target.start(program, request.command, *variables); !started) {
        outcome.status = cannotStart;
        return started;
    }
    router.out().writeOne(describeRun(request.command, request.settings));
    Status committed = file.commit();
    router.watchDescendants(target.pid(), request.settings.cpu);
    if (!environmentValue(injectionVariable).empty())
        router.out().notice("other-injection", "Another tool had set CUDA_INJECTION64_PATH. A process takes only one "
                                               "such tool, so that one saw nothing of this run.");

    const RunEndRecord end = receiveUntilExit(request, target, *receiver, router, pause);
    outcome.ran = true;
    outcome.status = end.signal != 0 ? 128 + end.signal : end.exitCode;
    router.finish();
    outcome.notices = router.notices();
    outcome.lostRecords = router.lostRecords();
    const CaptureSettings& settings = request.settings;
    if (!router.sawGpu() && outcome.notices.empty() && !settings.mpi && !settings.openMp && !settings.cpu)
        explainEmptyRun(request, target, router.out());
    if (const int device = request.settings.device; device >= 0 && router.sawGpu() && !router.sawGpu(device))
        router.out().notice("device-unused",
                            "Nothing was sampled or measured, because the program did not use the GPU of --device " +
                                std::to_string(device) +
                                ". GPUs are numbered as in the program, after CUDA_VISIBLE_DEVICES.");
    router.out().writeOne(end);
    if (const Status written = file.status(); !written)
        return Error{request.outputPath + " is cut short: " + written.error().message};
    return committed;
}

} // namespace

RecordOutcome record(RecordRequest request)
{
    if (request.command.empty())
        return {.status = badUsage, .problem = Error{"no program was given: warpglass record -- PROGRAM [ARG...]"}};
    if (Status reachable = checkInjectionReaches(request.command); !reachable)
        return {.status = badUsage, .problem = std::move(reachable)};
    const std::string& name = request.command[0];
    const std::optional<std::string> program = findProgram(name);
    if (!program) {
        const bool isHere = !contains(name, "/") && !name.empty() && fileExists(name);
        return {.status = notFound,
                .problem = Error{name + ": program not found" + (isHere ? " (try ./" + name + ')' : "")}};
    }
    if (access(program->c_str(), X_OK) != 0 || fileExists(*program + "/."))
        return {.status = cannotStart, .problem = Error{name + " is not an executable file"}};

    RecordOutcome outcome{.status = badUsage};
    outcome.problem = recordProgram(request, *program, outcome);
    return outcome;
}

std::string injectedLibraryPath()
{
    return libraryFolder() + "/libwarpglass-inject.so";
}

Status checkInjectedLibrary()
{
    if (!fileExists(injectedLibraryPath()))
        return Error{"this install is incomplete: " + injectedLibraryPath() + " is missing"};
    // The driver would say nothing of a failure, and the run would seem to have used no CUDA.
    if (const auto library = SharedLibrary::open(injectedLibraryPath()); !library)
        return Error{"the library that records a program does not load on this system (" + library.error().message +
                     "). Build Warpglass here, with packaging/quickstart"};
    return {};
}

} // namespace wg
