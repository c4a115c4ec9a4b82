#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/advice/rules/memory/memory_findings.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace out_of_memory {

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

Finding describe(const MemoryUse& use, const OutOfMemory& end)
{
    const Run& run = use.run();
    const MemoryOwners& held = end.held;
    const bool isOversized =
        end.failure.bytes > held.point.allocatedBytes && end.failure.bytes >= (1 << 30) && end.othersBytes == 0;
    Finding finding = aboutOwners(run, held.owners);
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

std::optional<Finding> judge(const Model& model, const MemoryUse& use)
{
    const std::optional<OutOfMemory>& end = outOfMemoryOf(use);
    const std::optional<MemoryGrowth>& growth = growthOf(model, use);
    if (!end || end->isFragmentation() || (growth && hasFilledMemory(*growth, end)))
        return std::nullopt;
    return describe(use, *end);
}

} // namespace out_of_memory
} // namespace

const Rule rules::outOfMemory{.id = "out-of-memory", .ofMemory = out_of_memory::judge};

} // namespace wg
