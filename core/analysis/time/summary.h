#pragma once

#include "core/store/run.h"

namespace wg {

/// Where one GPU's time went. The five parts add up to the length of the range.
struct GpuTime {
    DeviceId device;
    DurationNs kernelNs = 0;   ///< A kernel ran.
    DurationNs transferNs = 0; ///< Only copies or memsets ran.
    DurationNs idleNs = 0;     ///< Nothing ran, between the GPU's first work and its last.
    DurationNs outsideNs = 0;  ///< Before its first work or after its last: start-up and shut-down.
    DurationNs pausedNs = 0;   ///< Nothing ran, because the profiler paused or was not capturing.

    DurationNs busyNs() const { return kernelNs + transferNs; }
};

struct Summary {
    std::uint64_t kernels = 0;   ///< Launches.
    DurationNs kernelTimeNs = 0; ///< The plain sum of their durations.
    std::uint64_t memcpys = 0;
    std::uint64_t memcpyBytes = 0;
    DurationNs memcpyTimeNs = 0;
    std::uint64_t memsets = 0;
    DurationNs gpuBusyNs = 0; ///< For each GPU the union of its work, added over the GPUs.
    DurationNs wallNs = 0;
    DurationNs pausedNs = 0;
    std::size_t processes = 0;
    bool complete = false;
    std::uint64_t lostRecords = 0;
    std::vector<GpuTime> gpus; ///< Those that did any work.
};

Summary summarize(const Run& run, TimeRange range = TimeRange::all());

/// From the start of a GPU's first work to the end of its last; nothing if it had none.
std::optional<TimeRange> workSpan(const Run& run, DeviceId device);

/// The pauses within `range`, and as nameless ones the times whose records the recorder lost. In order of start.
std::vector<Pause> pausesAndLosses(const Run& run, TimeRange range = TimeRange::all());

/// The same, merged.
std::vector<TimeRange> pausesIn(const Run& run, TimeRange range);

/// "GPU 0: NVIDIA H100", or "GPU 0" if the recording does not name it.
std::string deviceLabel(const Run& run, DeviceId device);

/// "python (pid 4242)", or "rank 3 · python (pid 4242)".
std::string processLabel(const Run& run, ProcessId process);

} // namespace wg
