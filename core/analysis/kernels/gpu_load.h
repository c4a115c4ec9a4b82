#pragma once

#include "core/store/run.h"

namespace wg {

/// How loaded a GPU was between its first work and its last, without the profiler's pauses. Shares run from 0 to 1.
struct GpuLoad {
    DeviceId device;
    TimeRange range;

    /// What nvidia-smi calls utilisation: the share of time in which any kernel ran, however small.
    double kernelShare = 0;            ///< From the trace.
    std::optional<double> utilisation; ///< From NVML, which averages over up to a second and sees every process.

    /// From launch shapes alone, so they need no permission. Both are upper bounds, and leave out communication.
    std::optional<double> realLoad; ///< The share of SM time in which the SM had a block.
    std::optional<double> warpFill; ///< The share of the warp slots that launches could fill.

    double communicationShare = 0; ///< The share of time in collectives, which mostly wait.

    /// Measured for the whole GPU: by PM sampling if the run has it, otherwise by NVML on Hopper and later.
    std::optional<double> smActivity;
    std::optional<double> occupancy;

    std::optional<double> meanPowerWatts;
    std::optional<double> meanSmClockHz;
    std::optional<double> peakTemperature;
    std::optional<double> peakMemoryBytes;
    std::vector<std::string> throttleReasons; ///< Such as "power cap".
    int otherProcesses = 0;                   ///< The most at one time.
};

/// For each GPU that did work in the range.
std::vector<GpuLoad> gpuLoads(const Run& run, TimeRange range = TimeRange::all());

/// The reasons in a value of the throttle track that slow a busy GPU.
std::vector<std::string> throttleReasonNames(std::uint32_t mask);

} // namespace wg
