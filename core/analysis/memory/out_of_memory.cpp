#include "core/analysis/memory/out_of_memory.h"

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace wg {
namespace {

/// A program that is ending may still print a result or save a checkpoint.
constexpr int mostLaunchesWhileEnding = 20;

std::string bytesText(std::int64_t bytes)
{
    return formatBytes(static_cast<double>(bytes));
}

bool worksOnAfter(const Run& run, ProcessId process, TimeNs time)
{
    int launches = 0;
    for (const Lane& lane : run.lanes) {
        if (lane.kind != LaneKind::Calls || lane.process != process)
            continue;
        for (const Row& row : lane.rows) {
            for (auto at = row.from(time); !at.atEnd() && launches <= mostLaunchesWhileEnding; at.next()) {
                const CallKind kind = run[at.event().type].call;
                launches += kind == CallKind::Launch || kind == CallKind::GraphLaunch ? 1 : 0;
            }
        }
    }
    return launches > mostLaunchesWhileEnding;
}

std::int64_t largestLaterAllocation(const MemoryUse& use, const AllocationFailure& failure)
{
    std::int64_t largest = 0;
    for (const Allocation& allocation : use.log().allocations) {
        if (allocation.beginNs > failure.timeNs &&
            (allocation.allocator == Allocator::Tensor) == (failure.allocator == Allocator::Tensor))
            largest = std::max(largest, allocation.bytes);
    }
    return largest;
}

bool isFatal(const MemoryUse& use, const AllocationFailure& failure)
{
    const Run& run = use.run();
    const std::int64_t later = largestLaterAllocation(use, failure);
    if (run.state == RunState::Growing || later >= failure.bytes ||
        worksOnAfter(run, use.log().process, failure.timeNs))
        return false;
    const bool hasFailed = run.end && (run.end->exitCode != 0 || run.end->signal != 0);
    const bool isUnseenAfter = std::ranges::any_of(run.pauses, [&](const Pause& pause) {
        return pause.process == use.log().process && pause.range.end > failure.timeNs;
    });
    return hasFailed || (later == 0 && !isUnseenAfter);
}

std::string describeState(const MemoryUse& use, const OutOfMemory& end)
{
    const MemoryPoint& point = end.held.point;
    std::vector<std::string> parts{bytesText(point.allocatedBytes) + " was allocated"};
    if (point.unusedBytes() > 0)
        parts.push_back(bytesText(point.unusedBytes()) + " more was reserved by PyTorch but unused" +
                        (end.freeBlocks.largestBytes
                             ? " (in blocks of at most " + bytesText(*end.freeBlocks.largestBytes) + ')'
                             : ""));
    if (end.failure.freeBytes >= 0)
        parts.push_back(fmt::format("the GPU had {} of {} free", bytesText(end.failure.freeBytes),
                                    formatBytes(static_cast<double>(use.run()[use.log().device].memoryBytes))));
    const bool isLimited =
        end.failure.allocator == Allocator::Tensor && end.failure.freeBytes > 2 * end.failure.bytes + (20 << 20);
    return join(parts, ", ") + (isLimited ? ", so the limit was the program's own memory fraction." : ".");
}

std::string describeHolders(const MemoryUse& use, const MemoryOwners& held)
{
    constexpr std::size_t mostNamed = 3;
    std::vector<std::string> parts;
    for (const MemoryOwner& owner : held.owners) {
        if (owner.category != MemoryCategory::Unknown && parts.size() < mostNamed &&
            (parts.empty() || owner.share >= 0.02))
            parts.push_back(fmt::format(
                "{} from {} ({}{})", bytesText(owner.bytes), describeOwner(use.run(), owner),
                formatCounted(owner.count.value_or(0), owner.allocator == Allocator::Tensor ? "tensor" : "allocation"),
                owner.category == MemoryCategory::Other ? "" : ", " + std::string(categoryName(owner.category))));
    }
    const std::int64_t unknown = held.bytesOf(MemoryCategory::Unknown);
    if (unknown > held.point.allocatedBytes / 50)
        parts.push_back(
            bytesText(unknown) + " unknown" +
            (use.run().asked("memory") && !use.run().isPlanned("memory") ? "" : " (`--collect memory` names it)"));
    return parts.empty() ? "The process held none of it." : "Held by: " + join(parts, "; ") + '.';
}

} // namespace

bool OutOfMemory::isFragmentation() const
{
    const MemoryPoint& point = held.point;
    return failure.allocator == Allocator::Tensor && point.unusedBytes() >= failure.bytes &&
           point.unusedBytes() > point.segmentBytes / 7;
}

const std::optional<OutOfMemory>& outOfMemoryOf(const MemoryUse& use)
{
    const auto find = [&]() -> std::optional<OutOfMemory> {
        const auto& failures = use.log().failures;
        if (failures.empty() || !isFatal(use, failures.back()))
            return std::nullopt;
        MemoryPoint then = use.at(failures.back().timeNs);
        then.timeNs = failures.back().timeNs;
        return OutOfMemory{failures.back(), ownersAt(use, then), freeBlocksAt(use, then)};
    };
    return use.run().derived.get<std::optional<OutOfMemory>>(find,
                                                             std::to_string(&use.log() - use.run().memory.data()));
}

std::vector<AllocationFailure> allocatorRetries(const MemoryUse& use)
{
    std::vector<AllocationFailure> retries;
    const AllocationSites& sites = AllocationSites::of(use.run());
    for (const AllocationFailure& failure : use.log().failures) {
        if (failure.allocator == Allocator::Tensor) // The one or two refusals before it were for the same request.
            retries.resize(retries.size() - std::min<std::size_t>(retries.size(), 2));
        else if (use.hasTensors() && (sites[failure.stack].isTensorPool || !failure.stack.valid()))
            retries.push_back(failure);
    }
    return retries;
}

std::array<std::string, 3> describeOutOfMemory(const MemoryUse& use, const OutOfMemory& end)
{
    const Run& run = use.run();
    const FrameId line = AllocationSites::of(run)[end.failure.stack].line;
    const std::string place = line.valid() ? fmt::format(" at {}:{}", fileName(run[line].file), run[line].line) : "";
    return {fmt::format("Out of {}memory: {} could not allocate {}{}.",
                        end.failure.allocator == Allocator::Pinned ? "pinned host " : "GPU ",
                        allocatorName(end.failure.allocator), bytesText(end.failure.bytes), place),
            describeState(use, end), describeHolders(use, end.held)};
}

} // namespace wg
