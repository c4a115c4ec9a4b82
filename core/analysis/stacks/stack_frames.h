#pragma once

#include "core/store/run.h"

// Host frames and stacks as people read them.

namespace wg {

enum class FrameRole : std::uint8_t {
    Own,      ///< The user's code.
    Autograd, ///< A node of PyTorch's backward pass, or the engine's work on its gradients.
    Module,   ///< A call of a torch.nn.Module.
    Library,
    Plumbing, ///< The interpreter, dispatchers, wrappers and launch stubs, which only pass a call on.
    Cuda,     ///< A function of the CUDA runtime or driver.
};

struct FrameView {
    std::string name;  ///< "train_step", "aten::addmm", "AddmmBackward0", or "[libcublas.so.13]" without a symbol.
    std::string place; ///< "train.py:43", or empty.
    FrameRole role{};

    /// "train_step (train.py:43)".
    std::string label() const { return place.empty() ? name : name + " (" + place + ')'; }
};

FrameView viewOf(const FrameRecord& frame);

/// A function's name with its namespaces, but without return type, parameters or template arguments.
std::string qualifiedName(std::string_view demangled);

/// Outermost first.
std::vector<FrameId> framesOf(const Run& run, StackId stack);

/// A few words for a stack: the user's innermost line, and the library that it was in or was called by, such as
/// "Images.__getitem__ (train.py:25), under the DataLoader". Empty for no stack.
std::string describeStack(const Run& run, StackId stack);

/// The deepest stack that holds over half of the time, counting the stacks that it calls; else the longest one. If
/// over half is in one known activity, such as a compiler, it is the longest stack of that.
StackId typicalStack(const Run& run, std::map<StackId, DurationNs> times);

/// The innermost frame of the user's own code that has a line; invalid if there is none.
FrameId innermostOwnLine(const Run& run, StackId stack);

} // namespace wg
