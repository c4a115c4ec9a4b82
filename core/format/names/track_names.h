#pragma once

#include <array>
#include <span>
#include <string_view>

// The names under which tracks are stored, and what each means.

namespace wg::track {

// From NVML, for the whole GPU.
constexpr std::string_view utilisation = "nvml.utilisation";
constexpr std::string_view smActivity = "nvml.sm_activity";
constexpr std::string_view smOccupancy = "nvml.sm_occupancy";
constexpr std::string_view power = "nvml.power";
constexpr std::string_view temperature = "nvml.temperature";
constexpr std::string_view fan = "nvml.fan";
constexpr std::string_view smClock = "nvml.sm_clock";
constexpr std::string_view memoryClock = "nvml.memory_clock";
constexpr std::string_view pcieSpeed = "nvml.pcie_speed";
constexpr std::string_view throttleReasons = "nvml.throttle_reasons"; ///< NVML's bit mask.
constexpr std::string_view memoryUsed = "nvml.memory_used";
constexpr std::string_view processMemory = "nvml.process_memory";
constexpr std::string_view otherProcesses = "nvml.other_processes";

// From PM sampling.
constexpr std::string_view pmSmActivity = "pm.sm_activity";
constexpr std::string_view pmOccupancy = "pm.occupancy";
constexpr std::string_view pmIssue = "pm.issue_rate";
constexpr std::string_view pmTensor = "pm.tensor_pipe";
constexpr std::string_view pmDramRead = "pm.dram_read";
constexpr std::string_view pmDramWrite = "pm.dram_write";
constexpr std::string_view pmPcieRead = "pm.pcie_read";
constexpr std::string_view pmPcieWrite = "pm.pcie_write";

// Summed from the trace's allocations when a recording is opened.
constexpr std::string_view memoryAllocated = "trace.memory_allocated";
constexpr std::string_view memoryReserved = "trace.memory_reserved";

// Of a thread, from the `cpu` collector. All but the first are rates, for a second.
constexpr std::string_view cpuTime = "cpu.time";
constexpr std::string_view cpuSwitches = "cpu.context_switches";
constexpr std::string_view cpuFaults = "cpu.page_faults";
constexpr std::string_view cpuCycles = "cpu.cycles";
constexpr std::string_view cpuInstructions = "cpu.instructions";
constexpr std::string_view cpuCacheMisses = "cpu.cache_misses";
inline constexpr std::array ofThread{cpuTime, cpuSwitches, cpuFaults, cpuCycles, cpuInstructions, cpuCacheMisses};

/// What a PCIe link signals in each direction, before the overhead of its packets.
double pcieBytesPerSecond(unsigned generation, unsigned lanes);

struct Description {
    std::string_view name;
    std::string_view title;
    std::string_view unit; ///< As formatQuantity() takes it.
    std::string_view meaning;
};

/// Every known track, in the order in which to show them.
std::span<const Description> descriptions();

/// A track from a later release is described by its name alone.
Description describe(std::string_view name);

} // namespace wg::track
