#pragma once

#include "core/code/control_flow.h"

namespace wg {

/// For each instruction, how many general registers hold a value that is still needed or is being written, as
/// nvdisasm's
/// `--print-life-ranges` counts them. That needs a whole cubin, where a recording has single functions. In code that
/// calls routines, or reads textures, this is an estimate.
std::vector<std::uint16_t> liveRegisters(std::span<const Instruction> instructions, const ControlFlow& flow);

} // namespace wg
