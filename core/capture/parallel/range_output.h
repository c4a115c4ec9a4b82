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

/// Where the MPI and OpenMP collectors write. Ranges leave in batches that fit the processor's cache.
class RangeOutput {
public:
    /// Takes ranges on the steady clock, which is the cheaper to read, and keeps those that were captured.
    using Write = std::function<void(std::vector<RangeRecord>&, std::uint64_t lost)>;

    RangeOutput(SourceWriter& writer, Write write) : out(writer), m_write(std::move(write)) {}

    void add(const RangeRecord& range)
    {
        constexpr std::size_t batch = 4096;
        m_ranges.push_back(range);
        if (m_ranges.size() == batch)
            flush(0);
    }

    void flush(std::uint64_t lost)
    {
        m_write(m_ranges, lost);
        m_ranges.clear();
    }

    SourceWriter& out;

private:
    Write m_write;
    std::vector<RangeRecord> m_ranges;
};

/// A thread's events between two flushes, many times over. More are dropped and counted.
constexpr std::size_t mostUnflushedEvents = std::size_t{1} << 21;

/// Makes `events` an empty list that a busy thread can fill until the next flush without moving it. Pages that it does
/// not reach cost nothing.
template <class Event>
void clearForReuse(std::vector<Event>& events)
{
    events.clear();
    events.reserve(mostUnflushedEvents / 8);
}

} // namespace wg
