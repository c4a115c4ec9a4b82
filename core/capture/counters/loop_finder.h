#pragma once

#include "core/capture/counters/launch_history.h"

namespace wg {

/// Finds a kernel that marks the steps of the loop that the program is in: one of the rarest among those that repeat.
///
/// A model's layers look like a loop in its first step. So unlike LoopCounter, which must number the steps, it looks
/// again as the launches go on, and changes its mind. It reads each launch about ten times in all.
class LoopFinder {
public:
    /// Call it after each launch is added to the history. Returns whether this one marks a step.
    bool launched(const LaunchHistory& history, const KnownKernel& kernel, TimeNs now);

    /// The program has waited for the GPU, as it often does once a step.
    void waited() { ++m_waits; }

    /// The number of the latest launch of a kernel that had never run.
    std::uint64_t newKernelAt() const { return m_newKernelAt; }

private:
    bool mayHaveSettled(std::uint64_t launch, TimeNs now) const;

    const KnownKernel* m_marker = nullptr;
    std::uint64_t m_newKernelAt = 0;
    TimeNs m_newKernelNs = 0;
    std::uint64_t m_waits = 0; ///< Since then.
    std::uint64_t m_nextLookAt = 0;
};

} // namespace wg
