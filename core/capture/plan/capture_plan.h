#pragma once

#include "core/capture/context/kernel_usage.h"

#include <array>
#include <vector>

// Decides when the costly collectors are on. It sees only what the trace and the sampler have counted, and calls
// nothing, so it can be tested without a GPU.
//
// Both collectors are on from the start, since a program may have no loop. Each goes off once no new kernel has come
// for a while and the kernels that matter have enough of what it collects. It comes back for a kernel that repeats,
// takes a notable share of the time, and lacks that. A budget limits what they add to the run.

namespace wg {

class CapturePlan {
public:
    enum class Part : std::uint8_t { Stacks, Samples };

    /// What has happened since the last update.
    struct Progress {
        KernelUses kernels;
        DurationNs elapsedNs = 0;
        DurationNs stackCostNs = 0;
        bool awaitsRepeat = false; ///< Stacks have not yet covered a whole step of a model.
    };

    void update(const Progress& progress);
    bool wants(Part part) const { return stateOf(part).on; }

private:
    struct Kernel {
        KernelUse all;
        std::array<int, 2> returns{}; ///< By Part: how often it has come back on for this kernel.
    };

    struct State {
        bool on = true;
        KernelUses window;       ///< While on, since the last new kernel. While off, the last moments.
        DurationNs windowNs = 0; ///< These two count only time in which the program gave the GPU work.
        DurationNs onNs = 0;
        DurationNs spentNs = 0;             ///< Of the budget.
        std::vector<std::uint32_t> awaited; ///< The kernels for which it came back on.
    };

    State& stateOf(Part part) { return m_states.at(static_cast<std::size_t>(part)); }
    const State& stateOf(Part part) const { return m_states.at(static_cast<std::size_t>(part)); }
    void update(Part part, const Progress& progress, DurationNs workingNs, bool hasNewKernel);
    bool hasEnough(Part part);
    void returnIfNeeded(Part part);

    std::unordered_map<std::uint32_t, Kernel> m_kernels;
    std::array<State, 2> m_states;
};

} // namespace wg
