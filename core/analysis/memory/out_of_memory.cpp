#include "core/analysis/memory/out_of_memory.h"

#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

namespace wg {
namespace {

/// A program that is ending may still print a result or save a checkpoint.
constexpr int mostLaunchesWhileEnding = 20;
constexpr DurationNs longestEndingNs = 3 * second;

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

/// Of the driver's; nothing if there is none, and 0 if only tensors followed.
std::optional<std::int64_t> largestLaterAllocation(const MemoryLog& log, TimeNs time)
{
    std::optional<std::int64_t> largest;
    for (const Allocation& allocation : log.allocations) {
        if (allocation.beginNs > time)
            largest = std::max(largest.value_or(0), allocation.allocator != Allocator::Tensor ? allocation.bytes : 0);
    }
    const auto& totals = log.totals;
    for (std::size_t i = totals.size(); !largest && i > 1 && totals[i - 1].timeNs > time; --i)
        largest = totals[i - 1].allocatedBytes > totals[i - 2].allocatedBytes ? std::optional(0) : std::nullopt;
    return largest;
}

bool isFatal(const MemoryUse& use, const AllocationFailure& failure)
{
    const Run& run = use.run();
    const std::optional<std::int64_t> later = largestLaterAllocation(use.log(), failure.timeNs);
    const bool wasRetried = failure.allocator != Allocator::Tensor && later >= failure.bytes;
    if (run.state == RunState::Growing || wasRetried || worksOnAfter(run, use.log().process, failure.timeNs))
        return false;
    DurationNs unseenNs = 0;
    for (const Pause& pause : run.pauses) {
        if (pause.process == use.log().process && pause.range.end > failure.timeNs)
            unseenNs += pause.range.end - std::max(pause.range.begin, failure.timeNs);
    }
    const bool hasFailed = run.end && (run.end->exitCode != 0 || run.end->signal != 0);
    return hasFailed ? unseenNs < longestEndingNs : !later && unseenNs == 0;
}

std::string describeState(const MemoryUse& use, const OutOfMemory& end)
{
    const MemoryPoint& point = end.held.point;
    std::vector<std::string> parts{formatBytes(point.allocatedBytes) + " was allocated"};
    if (point.unusedBytes() > 0)
        parts.push_back(formatBytes(point.unusedBytes()) + " more was reserved by PyTorch but unused" +
                        (end.freeBlocks.largestBytes
                             ? " (in blocks of at most " + formatBytes(*end.freeBlocks.largestBytes) + ')'
                             : ""));
    if (end.failure.freeBytes >= 0)
        parts.push_back(fmt::format("the GPU had {} of {} free", formatBytes(end.failure.freeBytes),
                                    formatBytes(static_cast<double>(use.run()[use.log().device].memoryBytes))));
    if (end.othersBytes > 0)
        parts.push_back("about " + formatBytes(end.othersBytes) +
                        " was held by other processes, or from before the recording");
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
                "{} from {} ({}{})", formatBytes(owner.bytes), describeOwner(use.run(), owner),
                formatCounted(owner.count.value_or(0), owner.allocator == Allocator::Tensor ? "tensor" : "allocation"),
                owner.category == MemoryCategory::Other ? "" : ", " + std::string(categoryName(owner.category))));
    }
    const std::int64_t unknown = held.bytesOf(MemoryCategory::Unknown);
    if (unknown > held.point.allocatedBytes / 50)
        parts.push_back(formatBytes(unknown) + " unknown" +
                        (!couldNameMore(use.run()) ? "" : " (`--collect memory` names it)"));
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
        OutOfMemory end{failures.back(), ownersAt(use, then), freeBlocksAt(use, then)};
        // PyTorch asks NVML for its message before it reports a failure, and in some containers that throws.
        if (use.hasTensors() && AllocationSites::of(use.run())[end.failure.stack].isTensorPool)
            end.failure.allocator = Allocator::Tensor;
        // A context that was not measured takes up to a gibibyte or two.
        const auto capacity =
            static_cast<std::int64_t>(std::min<std::uint64_t>(use.run()[use.log().device].memoryBytes, INT64_MAX / 2));
        const std::int64_t rest = capacity - end.failure.freeBytes - then.reservedBytes();
        if (end.failure.freeBytes >= 0 && !use.contextBytesAt(then.timeNs) &&
            rest > std::max(capacity / 10, std::int64_t{2} << 30) && end.failure.freeBytes < end.failure.bytes &&
            end.failure.bytes < rest)
            end.othersBytes = rest;
        return end;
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
                        allocatorName(end.failure.allocator), formatBytes(end.failure.bytes), place),
            describeState(use, end), describeHolders(use, end.held)};
}

} // namespace wg
