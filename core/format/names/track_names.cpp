#include "core/format/names/track_names.h"

#include <array>

namespace wg::track {
namespace {

constexpr auto known = std::to_array<Description>({
    {pmSmActivity, "SM activity", "%", "The share of SM cycles with at least one warp resident."},
    {pmOccupancy, "Occupancy", "%", "Resident warps, as a share of what all SMs can hold."},
    {pmIssue, "Issue rate", "%", "Instructions executed, as a share of the peak rate."},
    {pmTensor, "Tensor pipe", "%", "The share of cycles in which the tensor cores worked."},
    {pmDramRead, "DRAM read", "%", "Reads from device memory, as a share of its peak bandwidth."},
    {pmDramWrite, "DRAM write", "%", "Writes to device memory, as a share of its peak bandwidth."},
    {pmPcieRead, "PCIe to GPU", "B/s", "Bytes that the GPU received over PCIe."},
    {pmPcieWrite, "PCIe from GPU", "B/s", "Bytes that the GPU sent over PCIe."},
    {memoryAllocated, "Memory allocated", "B",
     "Device memory that the profiled processes use: the tensors of one that runs PyTorch, and otherwise what it holds "
     "through CUDA calls."},
    {memoryReserved, "Memory reserved", "B",
     "What PyTorch's allocator has taken from the driver, whether tensors use it or not."},
    {utilisation, "Utilisation", "%",
     "What nvidia-smi shows: the share of time in which any kernel ran, however little of the GPU it used."},
    {smActivity, "SM activity (NVML)", "%", "The share of SMs that were busy, averaged over time, for the whole GPU."},
    {smOccupancy, "Occupancy (NVML)", "%", "Resident warps, as a share of what all SMs can hold, for the whole GPU."},
    {power, "Power", "W", "The board's power draw."},
    {temperature, "Temperature", "°C", "The temperature of the GPU die."},
    {fan, "Fan", "%", "The fan's speed, as a share of its maximum."},
    {smClock, "SM clock", "Hz", "The clock of the SMs."},
    {memoryClock, "Memory clock", "Hz", "The clock of device memory."},
    {pcieSpeed, "PCIe link speed", "B/s", "What the link can carry in each direction. It slows down when idle."},
    {throttleReasons, "Throttle reasons", "", "Why the clocks were held down, as NVML's bit mask."},
    {memoryUsed, "Memory used", "B", "Device memory in use by all processes and the driver."},
    {processMemory, "Memory of the processes", "B",
     "What nvidia-smi shows for the profiled processes, with their contexts and code. It is 0 while others share the "
     "GPU."},
    {otherProcesses, "Other processes", "", "Processes outside this run that had a context on the GPU."},
    {cpuTime, "On the CPU", "%", "The share of the time in which the thread ran."},
    {cpuSwitches, "Context switches", "/s", "How often the thread blocked, or lost its core to another."},
    {cpuFaults, "Page faults", "/s", "How often the kernel had to map a page for the thread."},
    {cpuCycles, "Cycles", "/s", "CPU cycles in the thread's own code, outside the kernel."},
    {cpuInstructions, "Instructions", "/s", "Instructions completed in the thread's own code."},
    {cpuCacheMisses, "Cache misses", "/s", "Misses of the CPU's last-level cache in the thread's own code."},
});

} // namespace

std::span<const Description> descriptions()
{
    return known;
}

double pcieBytesPerSecond(unsigned generation, unsigned lanes)
{
    constexpr std::array laneBytesPerSecond{0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9};
    return generation - 1 < laneBytesPerSecond.size() ? laneBytesPerSecond.at(generation - 1) * lanes : 0;
}

Description describe(std::string_view name)
{
    for (const Description& description : known) {
        if (description.name == name)
            return description;
    }
    return {name, name, "", ""};
}

} // namespace wg::track
