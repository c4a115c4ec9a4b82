#pragma once

#include <cstddef>
#include <cstdint>

namespace wg {

/// A part of a step.
enum class Phase : std::uint8_t {
    Data,    ///< Copies between the host and the GPU, and what the DataLoader launches.
    Forward, ///< In a program without a backward pass, any other work.
    Backward,
    Optimiser,
    Communication,
    Idle,
    Unknown, ///< Nothing is recorded, but something may have run.
};
constexpr std::size_t phaseCount = 7;

/// "Data", "Forward" and so on.
const char* phaseName(Phase phase);

} // namespace wg
