#pragma once

#include "core/base/time.h"
#include "core/format/chunk.h"

#include <string>

// Host call stacks, stored as a tree of frames.

namespace wg {

enum class FrameKind : std::uint8_t {
    Native,
    Python,
    Operator, ///< A call of one of PyTorch's operators.
    Backward, ///< A node of autograd's backward pass. Its callers are those of the forward operator, if that is known.
    Module,   ///< A call of a torch.nn.Module. `function` is its class, and `module` its name in named_modules().
};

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

    // Of an operator: its inputs, written as in operator_names.h. Empty if they are not known.
    std::string shapes;
    std::string dtypes;
    std::string layouts;
    std::string values;

    // Counting the launches that have one of these set counts the operator's calls.
    bool isFirstOwn = false;    ///< The first that the call made itself, and not through another operator.
    bool isFirstInside = false; ///< The first during the call.

    std::string root;    ///< Of a module: the class of its model, with a number if several of them were alive.
    std::string sources; ///< Of a line that torch.compile wrote: the operators that its kernel stands for.

    static void columns(auto& c)
    {
        using R = FrameRecord;
        c.plain(&R::kind, &R::function, &R::file, &R::line, &R::module, &R::address, &R::shapes, &R::dtypes,
                &R::layouts, &R::values, &R::isFirstOwn, &R::isFirstInside, &R::root, &R::sources);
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
