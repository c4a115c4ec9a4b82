#pragma once

#include "core/code/instruction.h"

#include <span>

namespace wg {

/// Where nvdisasm is told that its input lies. No immediate is this large, so an operand near it is an address.
constexpr std::uint64_t sassBaseAddress = 0x5A50'0000'0000;

/// A stretch of nvdisasm's input that is part of one function.
struct SassPiece {
    std::uint32_t offset = 0;            ///< Of its first instruction, in the function.
    std::span<Instruction> instructions; ///< To be filled in, but for their scheduling.
};

/// Reads what `nvdisasm --binary` printed for the pieces' code laid end to end from sassBaseAddress. Addresses in the
/// text become offsets in the piece's function. Any text is safe; lines that are not instructions are passed over.
void parseSass(std::string_view output, std::span<const SassPiece> pieces);

} // namespace wg
