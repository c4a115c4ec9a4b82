#include "core/analysis/time/notices.h"

#include "core/analysis/hotspots/missing_samples.h"
#include "core/analysis/ranks/progress.h"
#include "core/base/units.h"
#include "core/format/names/cupti_release.h"

#include <cstring>
#include <fmt/format.h>

namespace wg {
namespace {

const char* explain(LossCause cause)
{
    switch (cause) {
    case LossCause::CuptiDropped:
        return "CUPTI had no buffer for them. Leave some GPU and host memory free";
    case LossCause::NoTimestamps:
        return "the work had no timestamps. Synchronise before the program exits, and leave some GPU memory free";
    case LossCause::SlowReader:
        return "the recorder fell behind. Write the recording to a faster disk";
    case LossCause::NotWritten:
        return "they came after the file could no longer be written";
    case LossCause::ImpossibleTimes:
        return "CUPTI made those kernels last longer than the program's wait for them, which cannot be true";
    case LossCause::NotDelivered:
    case LossCause::Unseen:
        break; // They have notices of their own.
    }
    return "the cause is not known to this version";
}

NoticeRecord undeliveredNotice(const Run& run, std::uint64_t launches)
{
    const std::uint32_t version =
        run[std::ranges::find(run.losses, LossCause::NotDelivered, &Loss::cause)->process].cuptiVersion;
    return {"gpu-work-missing",
            fmt::format("GPU work was not measured: the program made {}, and CUPTI {} delivered no kernel. One that is "
                        "older than the GPU does that. {}.",
                        formatCounted(launches, "launch", "launches"), cuptiRelease(version),
                        cuptiRemedyInPlaceOf(version)),
            Severity::Error};
}

void addDeviceLaunches(const Run& run, std::vector<NoticeRecord>& notices)
{
    const auto parent =
        std::ranges::find_if(run.kernels, [](const Kernel& kernel) { return kernel.shape.launchesWork != 0; });
    if (parent != run.kernels.end())
        notices.push_back({"device-launches",
                           fmt::format("{} can launch work from the GPU, which is not in the trace. The time after it "
                                       "counts as unknown, and it gets no advice. CUPTI cannot trace child kernels; "
                                       "--whole-graphs shows graphs that the GPU launches.",
                                       run[parent->shortName])});
}

void addLosses(const Run& run, std::vector<NoticeRecord>& notices)
{
    std::map<LossCause, std::uint64_t> lost;
    for (const Loss& loss : run.losses)
        lost[loss.cause] += loss.count;
    const bool faulted = std::ranges::find(run.notices, "gpu-fault", &NoticeRecord::code) != run.notices.end();
    for (const auto& [cause, count] : lost) {
        if (cause == LossCause::NotDelivered)
            notices.push_back(undeliveredNotice(run, count));
        if (cause == LossCause::NotDelivered || cause == LossCause::Unseen)
            continue;
        std::string why = explain(cause);
        if (cause == LossCause::NoTimestamps && faulted)
            why = "the fault destroyed the times of the work around it";
        else if (cause == LossCause::NoTimestamps && run.asked("isolated") && run.devices.size() > 1)
            why += ". An isolated run may not time graphs while other GPUs are busy: choose one with --device";
        notices.push_back({"records-lost", fmt::format("{} of the trace's records were lost: {}.",
                                                       count == 0 ? "Some" : formatCount(count), why)});
    }

    std::uint64_t dropped = 0;
    for (const SampleInterval& interval : run.sampleIntervals)
        dropped += interval.dropped;
    if (dropped > 0)
        notices.push_back({"samples-dropped", fmt::format("The GPU dropped {} PC samples. Raise --sampling-period.",
                                                          formatCount(dropped))});
}

void addJobNotices(const Run& run, std::vector<NoticeRecord>& notices)
{
    if (!run.digests.empty()) {
        notices.push_back({"digests",
                           formatCounted(run.digests.size(), "rank is a digest", "ranks are digests") +
                               ", with only what the tables of the job need. For kernels and the timeline, open a "
                               "rank's own recording.",
                           Severity::Info});
    } else if (run.state == RunState::Complete) {
        const auto lacks = [&](const char* collector, LaneKind kind) {
            return run.asked(collector) && std::ranges::count(run.lanes, kind, &Lane::kind) == 0;
        };
        if (lacks("mpi", LaneKind::Mpi))
            notices.push_back(
                {"no-mpi", "No MPI call was seen. It takes a program that links MPI dynamically, calls it from C, C++ "
                           "or Python, and runs on this host. For other hosts, put `warpglass record` after mpirun."});
        if (lacks("openmp", LaneKind::OpenMp))
            notices.push_back({"no-openmp", "No OpenMP region was seen. It takes a program that links GCC's libgomp "
                                            "dynamically, or a runtime with OMPT, such as LLVM's or Intel's."});
    }
    if (const JobProgress progress = progressOf(run); progress.namesRank)
        notices.push_back({"job-hung", progress.verdict, Severity::Error});
}

} // namespace

std::vector<NoticeRecord> noticesOf(const Run& run)
{
    std::vector<NoticeRecord> notices = run.notices;
    addLosses(run, notices);
    addDeviceLaunches(run, notices);
    addJobNotices(run, notices);
    if (const std::optional<NoticeRecord>& missing = MissingSamples::of(run).notice)
        notices.push_back(*missing);
    if (run.end && (run.end->signal != 0 || run.end->exitCode != 0))
        notices.push_back({"program-failed", "The program " + describeEnd(run) + '.', Severity::Info});
    std::stable_sort(notices.begin(), notices.end(),
                     [](const NoticeRecord& a, const NoticeRecord& b) { return a.severity > b.severity; });
    return notices;
}

std::string describeEnd(const Run& run)
{
    if (run.wasImported())
        return "was imported from " + run.start.producer;
    if (!run.end)
        return run.state == RunState::Growing ? "is still running" : "has no recorded end";
    if (run.end->signal == 0)
        return fmt::format("exited with status {}", run.end->exitCode);
    return fmt::format("was ended by signal {} ({})", run.end->signal, strsignal(run.end->signal));
}

bool isAboutFiles(const NoticeRecord& notice)
{
    return notice.code == "file-skipped" || notice.code == "duplicate-rank" || notice.code == "files-apart";
}

} // namespace wg
