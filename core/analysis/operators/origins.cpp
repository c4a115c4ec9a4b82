#include "core/analysis/operators/origins.h"

#include "core/analysis/stacks/carried_stacks.h"
#include "core/analysis/stacks/stack_frames.h"
#include "core/base/hash.h"
#include "core/base/name_pattern.h"
#include "core/base/text.h"

#include <utility>

namespace wg {
namespace {

/// Parts of the files, and of the annotations, that begin a phase.
constexpr auto phaseMarks =
    std::to_array<std::pair<std::string_view, Phase>>({{"torch/optim/", Phase::Optimiser},
                                                       {"torch/nn/utils/clip_grad.py", Phase::Optimiser},
                                                       {"Optimizer.step#", Phase::Optimiser},
                                                       {"Optimizer.zero_grad#", Phase::Optimiser},
                                                       {"torch/utils/data/", Phase::Data},
                                                       {"enumerate(DataLoader)#", Phase::Data}});

struct FrameFacts {
    std::uint64_t hash = 0;
    bool isOwnLine = false;
    bool hasFlops = false;
    std::optional<Phase> phase;
};

FrameFacts factsOf(const FrameRecord& frame)
{
    FrameFacts facts{frame.address + frame.line};
    for (const std::string* text :
         {&frame.function, &frame.file, &frame.module, &frame.root, &frame.shapes, &frame.dtypes, &frame.values})
        facts.hash = mixHash(facts.hash, std::hash<std::string>{}(*text));
    facts.hasFlops = frame.kind == FrameKind::Operator && workOf(inputsOf(frame)).flops;
    facts.isOwnLine = frame.line != 0 && viewOf(frame).role == FrameRole::Own;
    for (const auto& [mark, phase] : phaseMarks) {
        if (frame.kind == FrameKind::Python && contains(frame.file.empty() ? frame.function : frame.file, mark))
            facts.phase = phase;
    }
    // Lightning and L-BFGS run the forward pass inside the optimiser's step. A scaler's scale() is the loss's last
    // step.
    if (frame.kind == FrameKind::Module || frame.function.ends_with("closure"))
        facts.phase = Phase::Forward;
    else if (frame.file.ends_with("torch/amp/grad_scaler.py") && !frame.function.ends_with("scale"))
        facts.phase = Phase::Optimiser;
    return facts;
}

void enter(Origin& origin, StackId stack, FrameId id, const FrameRecord& frame, const FrameFacts& facts)
{
    origin.path = mixHash(origin.path, facts.hash);
    origin.line = facts.isOwnLine ? id : origin.line;
    origin.phase = origin.node.valid() ? Phase::Backward : facts.phase.value_or(origin.phase);
    if (frame.kind == FrameKind::Module) {
        origin.module = stack;
    } else if (frame.kind == FrameKind::Python) {
        origin.isFromPython = true;
        origin.compiled = frame.sources.empty() ? origin.compiled : id;
    } else if (frame.kind == FrameKind::Operator) {
        if (facts.hasFlops)
            std::tie(origin.counted, origin.countedPath) = std::pair(stack, origin.path);
        origin.outer = frame.function.starts_with("aten::") && !origin.outer.valid() ? id : origin.outer;
    } else if (frame.kind == FrameKind::Backward) {
        origin.forward = std::exchange(origin.outer, {});
        origin.counted = {};
        origin.node = id;
        origin.phase = Phase::Backward;
    }
    if (frame.kind == FrameKind::Operator || frame.kind == FrameKind::Backward) {
        origin.call = stack;
        origin.callPath = origin.path;
        origin.compiled = {};
        origin.isFromPython = false;
    }
}

} // namespace

OperatorInputs inputsOf(const FrameRecord& frame)
{
    return {frame.function, frame.shapes, frame.dtypes, frame.values, frame.layouts};
}

const Origins& Origins::of(const Run& run)
{
    return run.derived.get<Origins>([&] { return Origins(run); });
}

Origins::Origins(const Run& run) : m_run(run)
{
    for (std::size_t i = 0; i < run.frames.size() && !m_hasOperators; ++i)
        m_hasOperators = run.frames[i].kind > FrameKind::Python;
    if (!m_hasOperators && run.memory.empty())
        return;
    std::vector<FrameFacts> facts;
    facts.reserve(run.frames.size());
    for (const FrameRecord& frame : run.frames)
        facts.push_back(factsOf(frame));
    m_origins.reserve(run.stacks.size());
    for (std::size_t i = 0; i < run.stacks.size(); ++i) { // A caller comes before what it calls.
        const FrameId frame = run.stacks[i].frame;
        Origin origin = ofAllocation(run.stacks[i].parent);
        enter(origin, StackId(i), frame, run[frame], facts[frame.index()]);
        m_origins.push_back(origin);
    }
}

Phase Origins::phaseOf(const EventType& type, StackId stack) const
{
    const Origin& origin = (*this)[stack];
    if (type.kernel.valid() && isCommunicationKernel(m_run[m_run[type.kernel].name]))
        return Phase::Communication;
    const bool crossesBus = type.transfer == TransferKind::HostToDevice || type.transfer == TransferKind::DeviceToHost;
    return crossesBus && origin.phase == Phase::Forward && !origin.module.valid() ? Phase::Data : origin.phase;
}

std::optional<Phase> Origins::phaseOf(TypeId id) const
{
    const EventType& type = m_run[id];
    const auto phaseAt = [&](StackId stack) {
        const Origin& origin = (*this)[stack];
        return origin.call.valid() || origin.module.valid() ? std::optional(phaseOf(type, stack)) : std::nullopt;
    };
    const auto* parts = m_hasOperators && !type.stack.valid() ? CarriedStacks::of(m_run).find(type) : nullptr;
    if (!parts)
        return phaseAt(type.stack);
    const std::optional<Phase> first = phaseAt(m_run[parts->front().type].stack);
    const bool agree =
        std::ranges::all_of(*parts, [&](const auto& part) { return phaseAt(m_run[part.type].stack) == first; });
    return agree ? first : std::nullopt;
}

} // namespace wg
