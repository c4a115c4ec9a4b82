#pragma once

#include "core/code/code_library.h"

#include <array>

// Where the threads of a warp point in each access to global or shared memory, or global atomic, from the code alone.
//
// The first warp of the first block is run through the function's integer arithmetic, along one path to each basic
// block and once through each loop, with every thread taking part. What is the same for all threads but not known,
// such as an argument, is taken to be a large power of two. An address that depends on loaded data is not known.

namespace wg {

struct WarpAddresses {
    std::array<std::uint32_t, 32> lanes{}; ///< Only their differences mean anything.
    bool strideIsGuessed = false;          ///< The thread's index was multiplied by a value that is not known.
    std::size_t argument = 0;              ///< Equal for addresses that are offsets from one argument; 0 if unknown.
    bool isConstant = true;                ///< Neither the thread's index nor the block's goes into it.

    /// The share of the touched 32-byte sectors that accesses of this size need.
    double efficiency(std::uint32_t accessBytes) const;

    /// How many different addresses there are.
    std::uint32_t distinct() const;

    /// The passes through shared memory that accesses of this size repeat, because threads meet in a bank.
    std::uint32_t repeatedPasses(std::uint32_t accessBytes) const;

    /// From the first thread to the next one that points elsewhere; 0 if none does.
    std::uint32_t strideBytes() const;
};

/// By instruction; nothing where it is no such access, or is not known. `block` is the block's size in x, y and z.
std::vector<std::optional<WarpAddresses>> warpAddresses(const FunctionCode& code,
                                                        const std::array<std::uint32_t, 3>& block);

} // namespace wg
