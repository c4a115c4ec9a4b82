#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace wg {

/// What the collectors saw of one kernel.
struct KernelUse {
    std::uint64_t launches = 0;
    std::uint64_t launchesWithStack = 0;
    DurationNs timeNs = 0;
    std::uint64_t samples = 0;

    void add(const KernelUse& other)
    {
        launches += other.launches;
        launchesWithStack += other.launchesWithStack;
        timeNs += other.timeNs;
        samples += other.samples;
    }
};

/// By the string id of the kernel's name.
using KernelUses = std::unordered_map<std::uint32_t, KernelUse>;

/// Carries those from the collectors to the capture plan. Any thread.
class KernelUsage {
public:
    /// Without a plan it keeps nothing.
    explicit KernelUsage(bool isWanted) : m_isWanted(isWanted) {}

    void add(std::uint32_t name, const KernelUse& use)
    {
        if (!m_isWanted)
            return;
        const std::scoped_lock lock(m_mutex);
        m_uses[name].add(use);
    }

    KernelUses take()
    {
        const std::scoped_lock lock(m_mutex);
        return std::exchange(m_uses, {});
    }

private:
    const bool m_isWanted;
    std::mutex m_mutex;
    KernelUses m_uses;
};

/// Which GPUs this process really works on. Any thread.
class GpuUse {
public:
    void add(std::uint32_t device, DurationNs kernelNs)
    {
        if (device < m_weightsNs.size() && m_weightsNs[device].load(std::memory_order_relaxed) < enoughNs)
            m_weightsNs[device] += std::max(kernelNs, enoughNs / enoughKernels);
    }

    bool isInUse(std::uint32_t device) const { return device >= m_weightsNs.size() || m_weightsNs[device] >= enoughNs; }

private:
    // More than it takes to put a few tensors on the wrong GPU.
    static constexpr DurationNs enoughNs = 10 * millisecond;
    static constexpr DurationNs enoughKernels = 100;

    std::array<std::atomic<DurationNs>, 64> m_weightsNs{};
};

} // namespace wg
