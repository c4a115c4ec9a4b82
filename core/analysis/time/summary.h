#pragma once

#include "core/model/coverage.h"

namespace wg {

struct Summary {
    std::uint64_t kernels = 0;   ///< Launches.
    DurationNs kernelTimeNs = 0; ///< The plain sum of their durations.
    std::uint64_t memcpys = 0;
    std::uint64_t memcpyBytes = 0;
    DurationNs memcpyTimeNs = 0;
    std::uint64_t memsets = 0;
    DurationNs gpuBusyNs = 0; ///< For each GPU the union of its work, added over the GPUs.
    DurationNs wallNs = 0;
    DurationNs pausedNs = 0;   ///< No process that uses a GPU was observed: it was paused, or its records were lost.
    std::size_t processes = 0; ///< That used CUDA.
    bool complete = false;
    bool hasGpuTimes = true; ///< Otherwise kernels ran and CUPTI gave none of them, so zeros mean "not measured".
    std::uint64_t lostRecords = 0;
    std::vector<GpuTime> gpus; ///< Those that did any work.
};

Summary summarize(const Run& run, TimeRange range = TimeRange::all());

/// "GPU 0: NVIDIA H100", or "GPU 0" if the recording does not name it.
std::string deviceLabel(const Run& run, DeviceId device);

/// "python (pid 4242)", or "rank 3 · python (pid 4242)".
std::string processLabel(const Run& run, ProcessId process);

} // namespace wg
