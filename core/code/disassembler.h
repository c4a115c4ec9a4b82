#pragma once

#include "core/base/result.h"
#include "core/code/instruction.h"

#include <atomic>
#include <span>

// nvdisasm gets bare code and never a cubin, so its time follows the function's size and not the cubin's, and damage
// elsewhere in the cubin does not matter. It takes 0.4 s to start, so small functions share a run; it reads some 60,000
// instructions a second, so a large one is shared out among several.

namespace wg {

struct Disassembly {
    std::uint32_t architecture = 0;
    std::string_view code;
    std::span<Instruction> instructions; ///< One for each instructionBytes of `code`, to be filled in.
    std::uint32_t offset = 0;            ///< Of `code` in its function, which branch targets count from.
    Status status;                       ///< Set by disassemble().
};

/// A function that fails costs no other its text. Once `cancelled` is set, no further run is started.
void disassemble(const std::string& nvdisasm, std::span<Disassembly> functions, const std::atomic<bool>& cancelled);

} // namespace wg
