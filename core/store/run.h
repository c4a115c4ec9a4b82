#pragma once

#include "core/format/code_records.h"
#include "core/format/metric_records.h"
#include "core/store/derived_values.h"
#include "core/store/job/rank_digest.h"
#include "core/store/lane.h"
#include "core/store/memory_log.h"
#include "core/store/run_parts.h"

namespace wg {

enum class RunState : std::uint8_t {
    Growing, ///< Still being read or recorded.
    Complete,
    Cut, ///< The file ends, or is damaged, before the run's end.
};

/// A snapshot of a recording: immutable, so any thread may read it without a lock. Snapshots of one recording share
/// their bulk, and an id keeps its meaning in every later one. Times count from the start of the run.
struct Run {
    RunStartRecord start; ///< Its `startNs` is the wall-clock time of time 0.
    std::optional<RunEndRecord> end;
    RunState state = RunState::Growing;
    TimeRange span; ///< From the start to the end, or to the latest thing known.
    std::uint64_t eventCount = 0;

    AppendOnly<std::string> strings;
    AppendOnly<EventType> types;
    AppendOnly<Kernel> kernels;
    AppendOnly<Arguments> arguments;
    std::vector<Process> processes;
    std::vector<Device> devices;
    std::vector<Lane> lanes;

    AppendOnly<Function> functions;
    std::vector<std::string> stallReasons; ///< By ReasonId.
    AppendOnly<SampleInterval> sampleIntervals;
    AppendOnly<CountedFunction> countedFunctions;
    std::map<std::uint64_t, std::shared_ptr<const std::string>> cubins;
    std::map<std::string, std::shared_ptr<const SourceFileRecord>> sourceFiles;

    std::vector<Track> tracks;
    AppendOnly<MetricRecord> metrics;
    AppendOnly<Measurement> measurements;
    AppendOnly<UnmeasuredKernel> unmeasured;

    AppendOnly<FrameRecord> frames;
    AppendOnly<StackNode> stacks;

    std::vector<MemoryLog> memory;
    std::vector<std::shared_ptr<const RankDigest>> digests; ///< The ranks that have no events here.

    std::vector<Pause> pauses; ///< In order of start.
    AppendOnly<Loss> losses;
    AppendOnly<CapturePhase> phases;
    std::vector<NoticeRecord> notices; ///< As stored. Users get noticesOf() from core/analysis, which has more.

    DerivedValues derived;

    const std::string& operator[](StringId id) const { return strings[id.index()]; }
    const EventType& operator[](TypeId id) const { return types[id.index()]; }
    const Kernel& operator[](KernelId id) const { return kernels[id.index()]; }
    const Process& operator[](ProcessId id) const { return processes[id.index()]; }
    const Device& operator[](DeviceId id) const { return devices[id.index()]; }
    const Lane& operator[](LaneId id) const { return lanes[id.index()]; }
    const Function& operator[](FunctionId id) const { return functions[id.index()]; }
    const std::string& operator[](ReasonId id) const { return stallReasons[id.index()]; }
    const MetricRecord& operator[](MetricId id) const { return metrics[id.index()]; }
    const FrameRecord& operator[](FrameId id) const { return frames[id.index()]; }
    const StackNode& operator[](StackId id) const { return stacks[id.index()]; }

    /// The arguments of the events of a type; most have none.
    std::span<const Argument> argumentsOf(const EventType& type) const;

    /// The first of them that has this name and is a number.
    std::optional<std::int64_t> numberArgument(const EventType& type, std::string_view name) const;

    /// Whether this is another profiler's trace, which does not say how the program ended.
    bool wasImported() const { return !start.producer.empty() && !start.producer.starts_with("warpglass"); }

    /// Whether the file has its end, and all that the targets had to send.
    bool isComplete() const;

    /// Whether the user asked for a collector, such as "hotspots", by its name or through the capture plan.
    bool asked(std::string_view collector) const;

    /// Whether the capture plan chose when it was on. `phases` has those times.
    bool isPlanned(std::string_view collector) const;

    /// Null if that GPU has no such track.
    const Track* track(std::string_view name, DeviceId device) const;

    /// The rows that hold a GPU's work, from all processes.
    std::vector<const Row*> gpuRows(DeviceId device) const;

    BusyTime busyTime(DeviceId device, TimeRange range) const;
};

using RunPtr = std::shared_ptr<const Run>;

} // namespace wg
