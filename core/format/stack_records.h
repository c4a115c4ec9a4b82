#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>

// Host call stacks, stored as a tree of frames.

namespace wg {

enum class FrameKind : std::uint8_t { Native, Python };

/// A place in host code. A definition. A target sends native frames as module and address, and the recorder fills in
/// the rest before it stores them.
struct FrameRecord {
    static constexpr ChunkType type = ChunkType::Frames;
    FrameKind kind{};
    std::string function;
    std::string file;
    std::uint32_t line = 0;
    std::string module;
    std::uint64_t address = 0; ///< Relative to the module's load address.

    static void columns(auto& c)
    {
        using R = FrameRecord;
        c.plain(&R::kind, &R::function, &R::file, &R::line, &R::module, &R::address);
    }
};

/// A frame, and the stack of its caller (0 at the root). A definition.
struct StackRecord {
    static constexpr ChunkType type = ChunkType::Stacks;
    std::uint32_t parent = 0;
    std::uint32_t frame = 0;

    static void columns(auto& c) { c.delta(&StackRecord::parent, &StackRecord::frame); }
};

/// Where a launching thread was for a stretch of time, as found by a timer.
struct HostSampleRecord {
    static constexpr ChunkType type = ChunkType::HostSamples;
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    std::uint32_t thread = 0;
    std::uint32_t stack = 0;
    bool waiting = false; ///< The thread was blocked, not running.

    static void columns(auto& c)
    {
        using R = HostSampleRecord;
        c.delta(&R::startNs);
        c.plain(&R::durationNs, &R::thread, &R::stack, &R::waiting);
    }
};

} // namespace wg
