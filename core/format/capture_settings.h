#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>
#include <vector>

// What passes between the recorder and its targets besides the recording itself.

namespace wg {

/// Names the library that the driver loads into each process.
constexpr const char* injectionVariable = "CUDA_INJECTION64_PATH";

/// The thread that the driver starts with a process's first context.
constexpr const char* driverThreadName = "cuda-EvtHandlr";

/// Names the recorder's private folder, which holds the files below.
constexpr const char* captureFolderVariable = "WARPGLASS_CAPTURE";
constexpr const char* socketFileName = "socket";
constexpr const char* settingsFileName = "settings";

/// `record --ssh-env NAME` takes its value from this prefix and NAME, so that the value is neither in a command line
/// nor in force for the local ssh.
constexpr const char* remoteVariablePrefix = "WARPGLASS_SSH_ENV_";

/// A target saves each cubin that it loads under this name, so that it need not keep any in memory.
inline std::string cubinFileName(std::uint64_t checksum)
{
    return std::to_string(checksum) + ".cubin";
}

/// What a target could not send before it ended, because the recorder was stalled.
inline std::string unsentFileName(std::uint32_t pid)
{
    return std::to_string(pid) + ".unsent";
}

/// What to collect.
struct CaptureSettings {
    static constexpr ChunkType type = ChunkType::Settings;
    bool hotspots = true;
    bool counters = false;
    bool throughput = false;
    bool stacks = false;
    bool isolated = false;      ///< With `hotspots`: each kernel runs alone, and is sampled finely.
    bool plansHotspots = false; ///< With `hotspots`: the capture plan chooses when it is on.
    bool plansStacks = false;   ///< Likewise with `stacks`.
    bool operators = false;
    bool plansOperators = false; ///< With `operators`: it is on whenever `stacks` is.
    bool memory = false;
    bool plansMemory = false; ///< With `memory`: every tensor is recorded only in the detailed steps.
    bool mpi = false;
    bool openMp = false;
    bool cpu = false;
    bool dependencies = true;
    bool wholeGraphs = false; ///< Times each graph as one kernel, which also shows those that the GPU launches.
    std::uint32_t samplingPeriodLog2 = 0; ///< 0 chooses by the size of the GPU.
    std::int32_t device = -1;             ///< The CUDA ordinal to sample and measure; -1 for all.

    TimeNs startNs = 0;           ///< When the run began; `delayNs` counts from here.
    DurationNs clockOffsetNs = 0; ///< systemClockOffsetNs() at that time.
    DurationNs delayNs = 0;
    DurationNs durationNs = 0; ///< 0 is no limit.
    DurationNs everyNs = 0;    ///< The time from one start of the `durationNs` to the next; 0 for only one.
    bool startPaused = false;

    /// Captures only inside a range: the program's own cudaProfilerStart and Stop, unless what follows sets one.
    bool captureRange = false;
    std::string captureNvtx; ///< A NamePattern.
    std::uint64_t firstStep = 0;
    std::uint64_t endStep = 0; ///< The first step that is not captured; 0 if steps are not counted.
    std::string stepRange;     ///< A NamePattern for the ranges that mark steps; empty for the usual names.
    std::string stepKernel;    ///< A NamePattern for the kernel that begins each step, in place of a range.

    std::vector<std::string> metrics; ///< Set, modern or nvprof names.
    std::string kernels;              ///< Patterns for the kernels to measure, and not to.
    std::string excludedKernels;
    std::uint64_t launchSkip = 0;
    std::uint64_t launchCount = 0; ///< To replay, for each kernel and shape. 0 leaves the choice to CounterPlan.
    bool forceReplay = false;      ///< Replays even where that may change the program's results. So does a launchCount.
    bool noReplay = false;
    DurationNs replayBudgetNs = 60 * second; ///< 0 is no limit.
    DurationNs replayTimeoutNs = 30 * second;
    DurationNs throughputIntervalNs = 500 * microsecond;

    std::string cuptiPath;           ///< The user's choice, if any.
    std::string libraryFolder;       ///< One more place to look for CUPTI.
    std::uint32_t driverVersion = 0; ///< As cuDriverGetVersion gives it.

    static void columns(auto& c)
    {
        using R = CaptureSettings;
        c.plain(&R::hotspots, &R::counters, &R::throughput, &R::stacks, &R::samplingPeriodLog2, &R::device, &R::startNs,
                &R::delayNs, &R::durationNs, &R::captureRange, &R::metrics, &R::kernels, &R::excludedKernels,
                &R::launchSkip, &R::launchCount, &R::replayBudgetNs, &R::cuptiPath, &R::libraryFolder,
                &R::driverVersion, &R::replayTimeoutNs, &R::throughputIntervalNs, &R::isolated, &R::dependencies,
                &R::wholeGraphs, &R::clockOffsetNs, &R::forceReplay, &R::plansHotspots, &R::plansStacks, &R::everyNs,
                &R::startPaused, &R::captureNvtx, &R::firstStep, &R::endStep, &R::stepRange, &R::stepKernel,
                &R::operators, &R::plansOperators, &R::memory, &R::plansMemory, &R::noReplay, &R::mpi, &R::openMp,
                &R::cpu);
    }

    /// Whether we find the capture range ourselves.
    bool findsRange() const { return !captureNvtx.empty() || endStep != 0; }

    void startNow()
    {
        clockOffsetNs = systemClockOffsetNs();
        anchorWallClock(clockOffsetNs);
        startNs = wallClockNs();
    }
};

/// What holds the program up, in words for the user.
struct ProgressRecord {
    static constexpr ChunkType type = ChunkType::Progress;
    std::string text;

    static void columns(auto& c) { c.plain(&ProgressRecord::text); }
};

/// The target has sent everything. A connection that closes without this lost its last events.
struct GoodbyeRecord {
    static constexpr ChunkType type = ChunkType::Goodbye;
    TimeNs timeNs = 0;

    static void columns(auto& c) { c.plain(&GoodbyeRecord::timeNs); }
};

} // namespace wg
