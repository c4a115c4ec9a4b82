#include "core/advice/rules/memory/memory_rules.h"

#include "core/advice/evidence.h"
#include "core/analysis/memory/memory_growth.h"
#include "core/analysis/memory/out_of_memory.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr double mostStepsLeft = 1e6;
constexpr std::int64_t mostHarmlessBytes = 16 << 20;
constexpr std::int64_t leastGrownBytes = 1 << 20;

constexpr std::size_t fewestRetries = 3;
constexpr std::size_t mostBars = 4;

Finding about(std::string rule, const Run& run, const std::vector<MemoryOwner>& owners, const auto& valueOf)
{
    Finding finding{.rule = std::move(rule), .isAboutMemory = true};
    for (const MemoryOwner& owner : std::span(owners).first(std::min(owners.size(), mostBars)))
        finding.bars.push_back({describeOwner(run, owner), owner.share, valueOf(owner), finding.bars.empty()});
    return finding;
}

std::string ownerBytes(const MemoryOwner& owner)
{
    return formatBytes(owner.bytes);
}

std::string hintToCollect(const Run& run)
{
    return !couldNameMore(run) ? "" : "Record with `--collect memory` for the owner of every tensor.";
}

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

bool wasGivenBack(const MemoryGrowth& growth, const OutOfMemory& end)
{
    if (!growth.owners.empty() && end.held.bytesOf(MemoryCategory::Unknown) < growth.owners.front().bytes / 2) {
        const auto then = std::ranges::find(end.held.owners, growth.owners.front().key, &MemoryOwner::key);
        if (then == end.held.owners.end() && end.isFragmentation())
            return true;
    }
    return end.held.point.allocatedBytes < growth.last.allocatedBytes - growth.grownBytes() / 2;
}

/// Growth is the cause of a failure only if the request would have fitted without it.
bool hasFilledMemory(const MemoryGrowth& growth, const std::optional<OutOfMemory>& end)
{
    return end && growth.isSustained && !wasGivenBack(growth, *end) &&
           growth.grownBytes() >= std::max({end->failure.bytes, end->held.point.allocatedBytes / 10, leastGrownBytes});
}

std::optional<Finding> memoryGrowth(const Model& model, const MemoryUse& use)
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

    Finding finding = about("memory-growth", run, growth->owners, [&](const MemoryOwner& owner) {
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
    placeAtStack(run, top->stack, finding);
    return finding;
}

std::optional<Finding> fragmentation(const MemoryUse& use)
{
    const Run& run = use.run();
    const std::optional<OutOfMemory>& end = outOfMemoryOf(use);
    const bool isFatal = end && end->isFragmentation();
    // Each retry frees the cache and waits for the GPU. One or two happen when a phase of the program changes.
    const std::vector<AllocationFailure> retries = allocatorRetries(use);
    if (!isFatal && (end || retries.size() < fewestRetries))
        return std::nullopt;
    const AllocationFailure& failure = isFatal ? end->failure : retries.back();
    const MemoryPoint point = isFatal ? end->held.point : use.at(failure.timeNs);
    if (point.unusedBytes() <= point.segmentBytes / 7)
        return std::nullopt;
    const FreeBlocks blocks = isFatal ? end->freeBlocks : freeBlocksAt(use, point);

    Finding finding = about("fragmentation", run, blocks.holders, ownerBytes);
    finding.title =
        isFatal ? fmt::format("It ran out of memory with {} reserved but unused", formatBytes(point.unusedBytes()))
                : fmt::format("PyTorch had to empty its cache {} times, with {} of it unused",
                              formatCount(retries.size()), formatBytes(point.unusedBytes()));
    finding.evidence =
        fmt::format("A request for {} fitted into none of the free blocks{}.", formatBytes(failure.bytes),
                    blocks.largestBytes ? ", of which the largest had " + formatBytes(*blocks.largestBytes) : "");
    finding.fix =
        "Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`. Otherwise allocate long-lived tensors before "
        "large temporary ones, and round varying sizes up to a few values.";
    finding.range = TimeRange{failure.timeNs, failure.timeNs + 1};
    if (!blocks.holders.empty())
        finding.evidence += fmt::format(" Tensors from {} keep {} from going back to the driver, since they lie in "
                                        "segments that are partly free.",
                                        describeOwner(run, blocks.holders.front()), ownerBytes(blocks.holders.front()));
    placeAtStack(run, blocks.holders.empty() ? failure.stack : blocks.holders.front().stack, finding);
    finding.toConfirm = blocks.largestBytes ? "" : hintToCollect(run);
    return finding;
}

bool isModelState(const MemoryOwner& owner)
{
    return owner.category == MemoryCategory::Parameters || owner.category == MemoryCategory::Gradients ||
           owner.category == MemoryCategory::OptimiserState;
}

/// The largest that has a line. A program needs its model, so something else of nearly that size comes before it.
const MemoryOwner* mainOwnerOf(const MemoryOwners& held)
{
    const MemoryOwner* main = nullptr;
    for (const MemoryOwner& owner : held.owners) {
        if (owner.line.valid() && owner.share > 0.25 &&
            (!main || (isModelState(*main) && !isModelState(owner) && owner.bytes > main->bytes / 3 * 2)))
            main = &owner;
    }
    return main;
}

std::string fixForFullMemory(const OutOfMemory& end, bool isOversized)
{
    const MemoryOwners& held = end.held;
    const std::int64_t half = held.point.allocatedBytes / 2;
    if (end.othersBytes > 0)
        return "See with `nvidia-smi` what else uses this GPU, and stop it or choose another.";
    if (isOversized)
        return "Check its shape for a broadcast that was not meant, or compute it in pieces.";
    if (held.bytesOf(MemoryCategory::Activations) > half)
        return "Use a smaller batch with gradient accumulation, activation checkpointing or mixed precision, and "
               "evaluate under `torch.no_grad()`.";
    if (const MemoryOwner* main = mainOwnerOf(held);
        (!main || isModelState(*main)) && held.bytesOf(MemoryCategory::Parameters) +
                                                  held.bytesOf(MemoryCategory::Gradients) +
                                                  held.bytesOf(MemoryCategory::OptimiserState) >
                                              half)
        return "The model's own state is too large. Use a smaller type, an optimiser with less state, or shard it over "
               "several GPUs.";
    return "Free the largest owners before this request, or make them smaller.";
}

Finding outOfMemory(const MemoryUse& use, const OutOfMemory& end)
{
    const Run& run = use.run();
    const MemoryOwners& held = end.held;
    const bool isOversized =
        end.failure.bytes > held.point.allocatedBytes && end.failure.bytes >= (1 << 30) && end.othersBytes == 0;
    Finding finding = about("out-of-memory", run, held.owners, ownerBytes);
    finding.title = isOversized
                        ? fmt::format("One request for {} does not fit in memory", formatBytes(end.failure.bytes))
                        : fmt::format("It ran out of memory with {} allocated", formatBytes(held.point.allocatedBytes));
    const auto lines = describeOutOfMemory(use, end);
    finding.evidence = join({lines.begin(), lines.end()}, " ");
    finding.fix = fixForFullMemory(end, isOversized);
    finding.range = TimeRange{end.failure.timeNs, end.failure.timeNs + 1};
    const MemoryOwner* main = isOversized ? nullptr : mainOwnerOf(held);
    placeAtStack(run, main ? main->stack : end.failure.stack, finding);
    return finding;
}

} // namespace

std::vector<Finding> memoryFindings(const Model& model)
{
    std::vector<Finding> findings;
    const auto add = [&](std::optional<Finding> finding) {
        if (finding && std::ranges::find(findings, finding->rule, &Finding::rule) == findings.end())
            findings.push_back(std::move(*finding));
    };
    for (const MemoryUse& use : MemoryUse::of(model.run())) {
        const std::optional<OutOfMemory>& end = outOfMemoryOf(use);
        const std::optional<MemoryGrowth>& growth = growthOf(model, use);
        if (end && !end->isFragmentation() && !(growth && hasFilledMemory(*growth, end)))
            add(outOfMemory(use, *end));
        add(memoryGrowth(model, use));
        add(fragmentation(use));
    }
    return findings;
}

} // namespace wg
