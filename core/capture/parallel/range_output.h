#pragma once

#include "core/format/source_writer.h"

#include <array>
#include <functional>

namespace wg {

/// The arguments of a C function whose parameters are all integers or pointers. Those past its own last are whatever
/// the caller's stack holds, and passing them on does no harm. So one wrapper serves every function and every ABI of
/// MPI's, without their headers. The upper half of an int's word is undefined.
using Word = std::uintptr_t;
using Words = std::array<Word, 12>;

#define WG_WORD_PARAMETERS                                                                                             \
    wg::Word a, wg::Word b, wg::Word c, wg::Word d, wg::Word e, wg::Word f, wg::Word g, wg::Word h, wg::Word i,        \
        wg::Word j, wg::Word k, wg::Word l
#define WG_WORDS                                                                                                       \
    wg::Words                                                                                                          \
    {                                                                                                                  \
        a, b, c, d, e, f, g, h, i, j, k, l                                                                             \
    }

inline Word callWith(void* function, const Words& words)
{
    return std::apply(
        reinterpret_cast<Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word)>(function),
        words);
}

/// Where the MPI and OpenMP collectors write.
struct RangeOutput {
    SourceWriter& out;

    /// Takes ranges on the steady clock, which is the cheaper to read, and keeps those that were captured.
    std::function<void(std::vector<RangeRecord>, std::uint64_t lost)> write;
};

/// A thread's events between two flushes, many times over. More are dropped and counted.
constexpr std::size_t mostUnflushedEvents = std::size_t{1} << 21;

} // namespace wg
