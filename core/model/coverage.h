#pragma once

#include "core/base/interval_set.h"
#include "core/store/run.h"

// What is known of each moment of each process and GPU: busy, idle, paused or unknown.
//
// A process's pauses and lost records say nothing about another process. A GPU is paused only while every process
// that uses it is. While only some are, or while records were lost, its time without work is unknown, and never idle.

namespace wg {

/// A process on a GPU that it gave work.
struct Worker {
    ProcessId process;
    DeviceId device;
    std::vector<const Row*> rows;
    TimeRange span;        ///< From the start of its first work to the end of its last.
    DurationNs workNs = 0; ///< The plain sum of the durations.
};

/// Where one GPU's time went. The six parts add up to the length of the range.
struct GpuTime {
    DeviceId device;
    DurationNs kernelNs = 0;   ///< A kernel ran.
    DurationNs transferNs = 0; ///< Only copies or memsets ran.
    DurationNs idleNs = 0;     ///< Nothing ran, between the GPU's first work and its last.
    DurationNs outsideNs = 0;  ///< Before its first work or after its last: start-up and shut-down.
    DurationNs pausedNs = 0;   ///< Nothing ran, because the profiler paused or was not capturing.
    DurationNs unknownNs = 0;  ///< Nothing is recorded, but something may have run.

    /// Of the last two, the part in which no process on this GPU was observed.
    DurationNs unobservedNs = 0;

    DurationNs busyNs() const { return kernelNs + transferNs; }
};

class Coverage {
public:
    struct Gaps {
        IntervalSet paused;
        IntervalSet unknown;    ///< Does not overlap `paused`.
        IntervalSet notIdle;    ///< Both together.
        IntervalSet unobserved; ///< Nothing at all was recorded: paused, or all records were lost.
    };

    /// Built once for a snapshot. It reads no event, unless some kernel launches work itself.
    static const Coverage& of(const Run& run);

    const Gaps& gaps(ProcessId process) const { return m_processes[process.index()]; }
    const Gaps& gaps(DeviceId device) const { return m_devices[device.index()]; }

    /// When none of the processes that use a GPU was observed.
    const IntervalSet& unobserved() const { return m_unobserved; }

    /// When PC sampling was on in a process.
    const IntervalSet& sampled(ProcessId process) const { return m_sampled[process.index()]; }

    /// When call stacks were taken in a process.
    const IntervalSet& detailed(ProcessId process) const { return m_detailed[process.index()]; }

    /// By rank, then by process and GPU.
    std::span<const Worker> workers() const { return m_workers; }

    /// The one with the most work, on which steps are found and waits are judged. Null if there is no GPU work.
    const Worker* busiest() const;

    /// Those that gave a GPU work or made a CUDA call. A launcher that only counted the GPUs is not one.
    std::size_t cudaProcesses() const { return m_cudaProcessCount; }

    /// From the start of a GPU's first work to the end of its last; nothing if it had none.
    std::optional<TimeRange> workSpan(DeviceId device) const { return m_workSpans[device.index()]; }

    /// The same over all GPUs.
    std::optional<TimeRange> workSpan() const;

    /// `range` lies within the run.
    GpuTime gpuTime(DeviceId device, TimeRange range) const;

    /// The part of `times` within `range` in which the GPU had no work.
    DurationNs withoutWork(DeviceId device, const IntervalSet& times, TimeRange range) const;

private:
    explicit Coverage(const Run& run);

    void findWorkers();
    void findProcessGaps();
    Gaps jointGaps(std::span<const ProcessId> processes) const;

    const Run& m_run;
    std::vector<Worker> m_workers;
    std::vector<std::optional<TimeRange>> m_workSpans;
    std::vector<TimeRange> m_lifetimes; ///< By process: from the first thing known of it to the last.
    std::vector<Gaps> m_processes;
    std::vector<Gaps> m_devices;
    std::vector<IntervalSet> m_sampled;
    std::vector<IntervalSet> m_detailed;
    IntervalSet m_unobserved;
    std::vector<ProcessId> m_cudaProcesses; ///< All, if none used CUDA.
    std::size_t m_cudaProcessCount = 0;
};

} // namespace wg
