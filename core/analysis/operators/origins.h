#pragma once

#include "core/analysis/operators/operator_work.h"
#include "core/analysis/time/phase.h"
#include "core/store/run.h"

namespace wg {

/// What a stack says of a launch in PyTorch's terms. A StackId here is the part of the stack that ends in that frame.
struct Origin {
    StackId call;     ///< The innermost operator or backward node.
    StackId counted;  ///< The innermost operator whose FLOPs are known. Under autocast, an outer one has other types.
    StackId module;   ///< The innermost one.
    FrameId outer;    ///< The outermost of PyTorch's own operators: what the program called.
    FrameId node;     ///< The backward node, in the backward pass.
    FrameId forward;  ///< There, the forward operator that caused it.
    FrameId line;     ///< The user's innermost line.
    FrameId compiled; ///< The line that torch.compile wrote, if that made the launch.
    bool isFromPython = false; ///< Python code made the launch, outside `call` or inside it.
    Phase phase = Phase::Forward;

    // Hashes of the frames: of all, and of those up to `call` and `counted`. The launches of one call agree in the last
    // two, although the first has frames of its own.
    std::uint64_t path = 0;
    std::uint64_t callPath = 0;
    std::uint64_t countedPath = 0;
};

/// The origins of all stacks, from one pass over them.
class Origins {
public:
    /// Built once for a snapshot.
    static const Origins& of(const Run& run);

    bool hasOperators() const { return m_hasOperators; }
    const Origin& operator[](StackId stack) const
    {
        return stack.valid() && m_hasOperators ? m_origins[stack.index()] : m_none;
    }

    /// This has the line in a run without operators too.
    const Origin& ofAllocation(StackId stack) const { return stack.valid() ? m_origins[stack.index()] : m_none; }

    /// The next module outwards; none at the outermost.
    StackId callerOfModule(StackId module) const { return (*this)[m_run[module].parent].module; }

    Phase phaseOf(const EventType& type, StackId stack) const;

    /// By its own stack, or by the carried ones if they agree. Nothing without operators.
    std::optional<Phase> phaseOf(TypeId type) const;

private:
    explicit Origins(const Run& run);

    const Run& m_run;
    bool m_hasOperators = false;
    std::vector<Origin> m_origins;
    Origin m_none;
};

/// The texts are the frame's.
OperatorInputs inputsOf(const FrameRecord& frame);

} // namespace wg
