#pragma once

#include "core/format/run_records.h"
#include "core/format/stack_records.h"
#include "core/store/append_only.h"
#include "core/store/busy_index.h"

#include <map>

// The tables of a Run. Times count from the start of the run, and ids are the run's own, whatever their source.

namespace wg {

struct Process : ProcessRecord {
    std::map<std::uint32_t, std::string> threadNames;
    std::map<std::uint32_t, std::uint32_t> blockingStreams; ///< Each with its legacy default stream.

    /// Whether PyTorch runs backward passes on this thread, while the thread that asked for one waits.
    bool runsAutograd(std::uint32_t thread) const
    {
        const auto found = threadNames.find(thread);
        return found != threadNames.end() && found->second.starts_with("pt_autograd");
    }
};

struct Device : DeviceRecord {
    BusyIndex busy; ///< Query it through Run::busyTime().
    std::vector<LaneId> lanes;
};

struct Argument {
    StringId name;
    StringId text; ///< None if the value is `number`.
    std::int64_t number = 0;

    auto operator<=>(const Argument&) const = default;
};
using Arguments = std::vector<Argument>;

/// A kernel variant: a name, its code and a launch shape. Processes that launch the same variant share it.
struct Kernel {
    StringId symbol; ///< As in the cubin.
    StringId name;   ///< Demangled, in full.
    StringId shortName;
    ShapeRecord shape; ///< Its `name` field is not used here.
    DeviceId device;   ///< The GPU of its first launch.

    double blocks() const { return static_cast<double>(shape.gridX) * shape.gridY * shape.gridZ; }
    double threadsPerBlock() const { return static_cast<double>(shape.blockX) * shape.blockY * shape.blockZ; }
};

/// A GPU function that has PC samples or instruction counts: a kernel, or a device function that was not inlined.
struct Function {
    StringId symbol;
    StringId name;
    StringId shortName;
    std::uint64_t cubin = 0;
};

struct PcSamples {
    FunctionId function;
    std::uint32_t pcOffset = 0;
    ReasonId reason;
    std::uint32_t samples = 0;
    std::uint32_t notIssued = 0; ///< A part of `samples`: never add the two.
};

/// Samples have no time of their own: all that is known is the interval in which they were drained.
struct SampleInterval {
    TimeRange range;
    ProcessId process;
    DeviceId device;
    std::uint32_t periodLog2 = 0;
    std::uint64_t dropped = 0;
    std::vector<PcSamples> samples;
    DurationNs readNs = 0; ///< The end of `range` in which reading the samples held launches up.
};

/// What one instruction, or a sum of them, did in one launch. See InstructionCountsRecord.
struct InstructionCounts {
    std::uint64_t executed = 0;
    std::uint64_t threadsExecuted = 0;
    std::uint64_t sectors = 0;
    std::uint64_t idealSectors = 0;
    std::uint64_t wavefronts = 0;
    std::uint64_t idealWavefronts = 0;

    std::uint64_t excessSectors() const { return sectors - std::min(sectors, idealSectors); }
    std::uint64_t excessWavefronts() const { return wavefronts - std::min(wavefronts, idealWavefronts); }

    void add(const InstructionCounts& other)
    {
        executed += other.executed;
        threadsExecuted += other.threadsExecuted;
        sectors += other.sectors;
        idealSectors += other.idealSectors;
        wavefronts += other.wavefronts;
        idealWavefronts += other.idealWavefronts;
    }
};

/// The executed instructions of one function in one launch of `kernel`.
struct CountedFunction {
    KernelId kernel;
    FunctionId function;
    std::map<std::uint32_t, InstructionCounts> byOffset;
};

struct TrackPoint {
    TimeNs timeNs = 0;
    float value = 0; ///< Holds until the next point, or the end of the run.
};

/// A thread that the `cpu` collector watched. Its process need not be among the run's.
struct WatchedThread {
    std::uint32_t pid = 0;
    std::uint32_t thread = 0;
    std::string processName; ///< With its host, as in a Process.
    std::string threadName;

    auto operator<=>(const WatchedThread&) const = default;
};

/// A quantity of one GPU or one thread over time; track::describe() explains the name.
struct Track {
    std::string name;
    DeviceId device;
    AppendOnly<TrackPoint> points; ///< In time order.
    std::optional<WatchedThread> thread;
};

struct MetricValue {
    MetricId metric;
    double value = 0;
};

/// The counters of one launch. See MeasurementRecord.
struct Measurement {
    TimeNs timeNs = 0;
    KernelId kernel;
    DeviceId device;
    std::uint64_t launch = 0; ///< How many launches of the kernel came before it; 0 is the cold one.
    std::uint32_t passes = 0;
    std::vector<MetricValue> values;
    std::uint32_t steps = 0;
    std::vector<DurationNs> stepDurationsNs;

    bool isReplay() const { return steps == 0; }
};

struct UnmeasuredKernel {
    StringId symbol;
    std::string reason;
};

/// A frame, and the stack of its caller. A parent always has a lower id than its children.
struct StackNode {
    StackId parent;
    FrameId frame;
};

/// Time in which the profiler held a process up or was not capturing. It is neither work nor idleness.
struct Pause {
    TimeRange range;
    ProcessId process;
    StringId name;
};

/// Time in which one of the costly collectors was on in a process.
struct CapturePhase {
    TimeRange range;
    ProcessId process;
    StringId collector;
    std::uint64_t calls = 0; ///< See PhaseRecord.
    DurationNs costNs = 0;
    bool goesOn = false;
};

struct Loss {
    TimeRange range;
    ProcessId process;
    std::uint64_t count = 0;
    LossCause cause{};
};

} // namespace wg
