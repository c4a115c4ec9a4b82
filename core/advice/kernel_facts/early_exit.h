#pragma once

#include "core/code/instruction.h"

#include <span>

namespace wg {

/// A bounds check at a kernel's start: an exit before any branch, and before any data has been loaded.
struct EarlyExit {
    std::uint32_t instruction = 0;
    bool dependsOnBlock = false; ///< Otherwise the same threads of every block take it.
    double passing = 1;          ///< The share of the warps that go on.
};

/// The one that the most warps take. `shares` says how often each instruction ran.
std::optional<EarlyExit> earlyExit(std::span<const Instruction> instructions, std::span<const double> shares);

} // namespace wg
