#include "core/code/instruction.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace wg {
namespace {

using Kind = InstructionKind;

constexpr auto opcodes = std::to_array<OpcodeFacts>({
    {"ATOM", Kind::GlobalMemory, "Atomic update of generic memory"},
    {"ATOMG", Kind::GlobalMemory, "Atomic update of global memory"},
    {"ATOMS", Kind::SharedMemory, "Atomic update of shared memory"},
    {"BAR", Kind::Barrier, "Barrier for the threads of a block"},
    {"BRA", Kind::Branch, "Branch"},
    {"BREAK", Kind::Converge, "Leave a convergence barrier"},
    {"BRX", Kind::IndirectBranch, "Branch to an address in a register"},
    {"BRXU", Kind::IndirectBranch, "Branch to an address in a uniform register"},
    {"BSSY", Kind::Converge, "Set the point at which diverged threads meet again"},
    {"BSYNC", Kind::Converge, "Wait for diverged threads to meet again"},
    {"CALL", Kind::Call, "Call a function"},
    {"CCTL", Kind::GlobalMemory, "Cache control"},
    {"CS2R", Kind::Other, "Read a special register, or zero two registers"},
    {"DADD", Kind::Other, "FP64 add"},
    {"DEPBAR", Kind::Other, "Wait until a scoreboard barrier has few enough operations pending"},
    {"DFMA", Kind::Other, "FP64 multiply and add"},
    {"DMMA", Kind::Tensor, "FP64 matrix multiply and add"},
    {"DMUL", Kind::Other, "FP64 multiply"},
    {"DSETP", Kind::Other, "FP64 compare"},
    {"ERRBAR", Kind::Fence, "Wait for pending memory errors"},
    {"EXIT", Kind::Leave, "End the thread"},
    {"F2F", Kind::Other, "Convert between floating-point types"},
    {"F2FP", Kind::Other, "Convert and pack floating-point values"},
    {"F2I", Kind::Other, "Convert floating point to integer"},
    {"FADD", Kind::Other, "FP32 add"},
    {"FENCE", Kind::Fence, "Order memory accesses"},
    {"FFMA", Kind::Other, "FP32 multiply and add"},
    {"FMNMX", Kind::Other, "FP32 minimum or maximum"},
    {"FMUL", Kind::Other, "FP32 multiply"},
    {"FSEL", Kind::Other, "FP32 select"},
    {"FSETP", Kind::Other, "FP32 compare"},
    {"HADD2", Kind::Other, "Two FP16 adds"},
    {"HFMA2", Kind::Other, "Two FP16 multiplies and adds"},
    {"HGMMA", Kind::Tensor, "Floating-point matrix multiply and add by a warpgroup"},
    {"HMMA", Kind::Tensor, "Floating-point matrix multiply and add"},
    {"HMUL2", Kind::Other, "Two FP16 multiplies"},
    {"I2F", Kind::Other, "Convert integer to floating point"},
    {"I2FP", Kind::Other, "Convert integer to floating point"},
    {"IADD3", Kind::Other, "Add three integers"},
    {"IGMMA", Kind::Tensor, "Integer matrix multiply and add by a warpgroup"},
    {"IMAD", Kind::Other, "Integer multiply and add, also used as a move"},
    {"IMMA", Kind::Tensor, "Integer matrix multiply and add"},
    {"ISETP", Kind::Other, "Integer compare"},
    {"JMP", Kind::Branch, "Jump"},
    {"JMX", Kind::IndirectBranch, "Jump to an address in a register"},
    {"KILL", Kind::Leave, "End the thread"},
    {"LD", Kind::GlobalMemory, "Load from generic memory"},
    {"LDC", Kind::Other, "Load from constant memory"},
    {"LDG", Kind::GlobalMemory, "Load from global memory"},
    {"LDGDEPBAR", Kind::AsyncCommit, "Commit the asynchronous copies before it"},
    {"LDGSTS", Kind::AsyncCopy, "Copy from global to shared memory, asynchronously"},
    {"LDL", Kind::LocalMemory, "Load from local memory: a spilled register, or an array indexed at run time"},
    {"LDS", Kind::SharedMemory, "Load from shared memory"},
    {"LDSM", Kind::SharedMemory, "Load a matrix from shared memory"},
    {"LEA", Kind::Other, "Compute an address"},
    {"LOP3", Kind::Other, "Bitwise logic on three values"},
    {"MEMBAR", Kind::Fence, "Memory barrier"},
    {"MOV", Kind::Other, "Move"},
    {"MUFU", Kind::Other, "Special function, such as a reciprocal, root or exponential"},
    {"NANOSLEEP", Kind::Sleep, "Sleep"},
    {"NOP", Kind::Other, "Do nothing"},
    {"PRMT", Kind::Other, "Permute bytes"},
    {"QGMMA", Kind::Tensor, "FP8 matrix multiply and add by a warpgroup"},
    {"RED", Kind::GlobalMemory, "Atomic update of generic memory, with no result"},
    {"REDG", Kind::GlobalMemory, "Atomic update of global memory, with no result"},
    {"RET", Kind::Leave, "Return"},
    {"S2R", Kind::Other, "Read a special register"},
    {"S2UR", Kind::Other, "Read a special register into a uniform one"},
    {"SEL", Kind::Other, "Select"},
    {"SHF", Kind::Other, "Shift"},
    {"SHFL", Kind::SharedMemory, "Exchange values within the warp"},
    {"ST", Kind::GlobalMemory, "Store to generic memory"},
    {"STG", Kind::GlobalMemory, "Store to global memory"},
    {"STL", Kind::LocalMemory, "Store to local memory: a spilled register, or an array indexed at run time"},
    {"STS", Kind::SharedMemory, "Store to shared memory"},
    {"STSM", Kind::SharedMemory, "Store a matrix to shared memory"},
    {"SUATOM", Kind::GlobalMemory, "Atomic update of a surface"},
    {"SULD", Kind::GlobalMemory, "Load from a surface"},
    {"SURED", Kind::GlobalMemory, "Atomic update of a surface, with no result"},
    {"SUST", Kind::GlobalMemory, "Store to a surface"},
    {"SYNCS", Kind::Barrier, "Operation on an asynchronous barrier in shared memory"},
    {"TEX", Kind::GlobalMemory, "Fetch from a texture"},
    {"TLD", Kind::GlobalMemory, "Load from a texture"},
    {"TLD4", Kind::GlobalMemory, "Load four texels"},
    {"TXD", Kind::GlobalMemory, "Fetch from a texture, with derivatives"},
    {"UBLKCP", Kind::GlobalMemory, "Copy a block of memory, asynchronously"},
    {"UCGABAR_WAIT", Kind::Barrier, "Barrier for the blocks of a cluster"},
    {"ULDC", Kind::Other, "Load a constant into a uniform register"},
    {"UTCHMMA", Kind::Tensor, "Floating-point matrix multiply and add in tensor memory"},
    {"UTMALDG", Kind::GlobalMemory, "Copy a tensor tile from global to shared memory, asynchronously"},
    {"UTMAREDG", Kind::GlobalMemory, "Reduce a tensor tile into global memory, asynchronously"},
    {"UTMASTG", Kind::GlobalMemory, "Copy a tensor tile from shared to global memory, asynchronously"},
    {"VIADD", Kind::Other, "Integer add"},
    {"VOTE", Kind::Other, "Vote within the warp"},
    {"WARPGROUP", Kind::Other, "Synchronise a warpgroup with its matrix operations"},
    {"WARPSYNC", Kind::Converge, "Synchronise threads of the warp"},
});
static_assert(std::ranges::is_sorted(opcodes, {}, &OpcodeFacts::opcode));

} // namespace

Scheduling decodeScheduling(std::string_view encoding)
{
    // Bits 105 to 121, as Jia et al. describe in "Dissecting the NVIDIA Volta GPU Architecture via Microbenchmarking".
    std::uint64_t high = 0;
    std::memcpy(&high, encoding.substr(sizeof high, sizeof high).data(), sizeof high);
    const auto field = [high](int first, int width) {
        return static_cast<std::uint8_t>((high >> (first - 64)) & ((1U << width) - 1));
    };
    return {field(105, 4), field(110, 3), field(113, 3), field(116, 6)};
}

std::string_view addressRegister(std::string_view text)
{
    const std::string_view address = text.substr(text.rfind('[') + 1);
    return address.substr(0, address.find_first_of("+]"));
}

InstructionParts splitInstruction(std::string_view text)
{
    const auto takeUntil = [&](std::string_view ends) {
        const std::string_view word = text.substr(0, text.find_first_of(ends));
        text.remove_prefix(word.size());
        return word;
    };
    InstructionParts parts;
    if (text.starts_with('@')) {
        parts.guard = takeUntil(" ");
        text = trim(text);
    }
    parts.opcode = takeUntil(". ");
    parts.modifiers = takeUntil(" ");
    parts.operands = trim(text);
    return parts;
}

OpcodeFacts opcodeFacts(std::string_view opcode)
{
    const auto found = std::ranges::lower_bound(opcodes, opcode, {}, &OpcodeFacts::opcode);
    return found != opcodes.end() && found->opcode == opcode ? *found : OpcodeFacts();
}

} // namespace wg
