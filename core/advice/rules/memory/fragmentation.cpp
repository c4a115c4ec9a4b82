#include "core/advice/evidence.h"
#include "core/advice/rules.h"
#include "core/advice/rules/memory/memory_findings.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {
namespace fragmentation {

constexpr std::size_t fewestRetries = 3;

std::optional<Finding> judge(const Model&, const MemoryUse& use)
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

    Finding finding = aboutOwners(run, blocks.holders);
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
    finding.before = "python train.py";
    finding.after = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True python train.py";
    finding.range = TimeRange{failure.timeNs, failure.timeNs + 1};
    if (!blocks.holders.empty())
        finding.evidence += fmt::format(" Tensors from {} keep {} from going back to the driver, since they lie in "
                                        "segments that are partly free.",
                                        describeOwner(run, blocks.holders.front()), ownerBytes(blocks.holders.front()));
    placeAtStack(run, blocks.holders.empty() ? failure.stack : blocks.holders.front().stack, finding);
    finding.toConfirm = blocks.largestBytes ? "" : hintToCollect(run);
    return finding;
}

} // namespace fragmentation
} // namespace

const Rule rules::fragmentation{.id = "fragmentation", .ofMemory = fragmentation::judge};

} // namespace wg
