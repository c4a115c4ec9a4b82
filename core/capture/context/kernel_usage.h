#pragma once

#include "core/base/time.h"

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

} // namespace wg
