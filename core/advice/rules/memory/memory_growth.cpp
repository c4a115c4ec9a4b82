#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/advice/rules/memory/memory_findings.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace memory_growth {

constexpr double mostStepsLeft = 1e6;
constexpr std::int64_t mostHarmlessBytes = 16 << 20;

/// What is kept, and what to do about it.
std::pair<std::string, std::string> causeOfGrowth(const std::vector<MemoryOwner>& owners)
{
    const MemoryOwner& top = owners.front();
    std::size_t forwardStacks = 0;
    for (const MemoryOwner& owner : owners)
        forwardStacks += owner.category == MemoryCategory::Activations && owner.share > 0.01 ? owner.stacks : 0;
    if (top.allocator != Allocator::Tensor)
        return {fmt::format("memory from {} that is never freed", allocatorName(top.allocator)),
                "Free it in each step, or allocate it once before the loop."};
    if (top.category == MemoryCategory::Gradients)
        return {"gradients that are kept", "Do not keep a reference to `.grad` or to a hook's gradient. After "
                                           "`backward(create_graph=True)`, set the gradients to None."};
    if (top.category == MemoryCategory::Parameters || top.category == MemoryCategory::OptimiserState)
        return {"copies of the " + std::string(categoryName(top.category)),
                "Keep only the copy that you need, or keep them on the host."};
    if (top.category == MemoryCategory::Activations && forwardStacks >= 3)
        return {
            "activations of many layers that are kept",
            "A kept loss or output keeps its whole autograd graph: keep `.item()` or `.detach()` of it, and evaluate "
            "under `torch.no_grad()`. If a forward hook stores outputs, remove it or clear its list."};
    if (top.count == 0U)
        return {"a tensor that is replaced by a larger one",
                "Collect the pieces on the host, or in a buffer of a fixed size."};
    return {"tensors that are kept from each step",
            "Find the list, dictionary or hook that holds them. Keep only what you need of each, with `.item()` or "
            "`.detach().cpu()`."};
}

/// Most programs keep a few numbers from each step. Those would take very long to fill the GPU, and stay a small part
/// of the program's memory.
bool isHarmless(const MemoryGrowth& growth, const MemoryUse& use)
{
    return growth.stepsLeft.value_or(0) > mostStepsLeft &&
           growth.grownBytes() < std::max(use.peak().allocatedBytes / 10, mostHarmlessBytes);
}

std::optional<Finding> judge(const Model& model, const MemoryUse& use)
{
    const Run& run = model.run();
    const std::optional<MemoryGrowth>& growth = growthOf(model, use);
    if (!growth || !growth->isSustained || growth->grownBytes() < leastGrownBytes)
        return std::nullopt;
    const std::optional<OutOfMemory>& end = outOfMemoryOf(use);
    if (end && wasGivenBack(*growth, *end))
        return std::nullopt;
    const bool hasFilled = hasFilledMemory(*growth, end);
    const MemoryOwner* top = growth->owners.empty() ? nullptr : &growth->owners.front();
    const bool isCache = top && AllocationSites::of(run)[top->stack].isTokenCache;
    if (!hasFilled && (isCache || isHarmless(*growth, use)))
        return std::nullopt;

    Finding finding = aboutOwners(run, growth->owners, [&](const MemoryOwner& owner) {
        return formatBytes(owner.share * growth->bytesPerStep) + " a step";
    });
    const std::string outlook =
        hasFilled ? ", until it ran out"
        : growth->stepsLeft
            ? ", and the GPU is full in " + formatCounted(static_cast<std::uint64_t>(*growth->stepsLeft), "more step")
            : "";
    finding.title = fmt::format("GPU memory grows by {} a step{}", formatBytes(growth->bytesPerStep), outlook);
    finding.evidence = fmt::format("Over {}, the least that is allocated in a step rose from {} to {}.",
                                   formatCounted(growth->steps, "step"), formatBytes(growth->first.allocatedBytes),
                                   formatBytes(growth->last.allocatedBytes));
    finding.range = TimeRange{growth->first.timeNs, growth->last.timeNs};
    if (!top) {
        finding.fix = "Look for a list, a cache or an autograd graph that keeps something from each step.";
        finding.toConfirm = hintToCollect(run);
        return finding;
    }
    const auto [cause, fix] = causeOfGrowth(growth->owners);
    finding.evidence += fmt::format(" The growth is {}. Of the recorded part, {} was allocated at {}.",
                                    isCache ? "the cache of keys and values" : cause, formatPercent(top->share),
                                    describeOwner(run, *top));
    finding.fix = isCache ? "Generate fewer tokens or sequences at once, or use a quantised or offloaded cache." : fix;
    if (!isCache && top->allocator == Allocator::Tensor && top->category == MemoryCategory::Activations) {
        finding.before = "history.append(loss)";
        finding.after = "history.append(loss.item())";
    }
    placeAtStack(run, top->stack, finding);
    return finding;
}

} // namespace memory_growth
} // namespace

const Rule rules::memoryGrowth{.id = "memory-growth", .ofMemory = memory_growth::judge};

} // namespace wg
