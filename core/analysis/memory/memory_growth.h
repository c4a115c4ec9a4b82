#pragma once

#include "core/analysis/memory/memory_owners.h"
#include "core/model/model.h"

namespace wg {

/// How the least that is allocated in a step changes from step to step, after the warm-up.
struct MemoryGrowth {
    double bytesPerStep = 0; ///< In the later half of the judged steps; negative if it shrinks.
    std::size_t steps = 0;   ///< Those that were judged: all, or the last ones if growth began late.
    MemoryPoint first;       ///< The low points of the first and the last of them.
    MemoryPoint last;

    /// It rose all along, was never given back, and still rose at the end.
    bool isSustained = false;

    /// Until the GPU is full at this rate, if it is sustained and the GPU's size is known.
    std::optional<double> stepsLeft;

    /// Those that hold more at the end than at the start, each with the difference as its bytes. Only if it is
    /// sustained.
    std::vector<MemoryOwner> owners;

    std::int64_t grownBytes() const { return last.allocatedBytes - first.allocatedBytes; }
};

/// Nothing with too few steps.
const std::optional<MemoryGrowth>& growthOf(const Model& model, const MemoryUse& use);

} // namespace wg
