#pragma once

#include "core/format/source_writer.h"

#include <span>
#include <unordered_map>

namespace wg {

/// Defines each frame and each stack of a process once, from any thread. Its memory is bounded: when it is full it
/// forgets, and defines some a second time. An id stays good for ever.
class StackTable {
public:
    explicit StackTable(SourceWriter& out) : m_out(out) {}

    std::uint32_t frame(FrameRecord frame);

    /// The stack of `frames`, innermost first, called from the stack `caller`.
    std::uint32_t stack(std::span<const std::uint32_t> frames, std::uint32_t caller);

private:
    SourceWriter& m_out;
    std::mutex m_mutex;
    std::unordered_map<std::uint64_t, std::uint32_t> m_frames; ///< By hash.
    std::unordered_map<std::uint64_t, std::uint32_t> m_stacks; ///< By parent and frame.
};

} // namespace wg
