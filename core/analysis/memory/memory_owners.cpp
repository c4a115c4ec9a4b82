#include "core/analysis/memory/memory_owners.h"

#include "core/base/system/file.h"
#include "core/format/names/operator_names.h"

#include <fmt/format.h>

namespace wg {
namespace {

struct Held {
    std::int64_t bytes = 0;
    std::uint64_t count = 0;
    std::int64_t largestBytes = 0;

    void add(std::int64_t more)
    {
        bytes = std::min(bytes + more, std::int64_t{1} << 46);
        largestBytes = std::max(largestBytes, more);
        ++count;
    }
};

using HeldByStack = std::map<std::tuple<StackId, MemoryCategory, Allocator>, Held>;

void forEachAlive(const MemoryUse& use, TimeNs time, const auto& visit)
{
    const auto& all = use.log().allocations;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (const MemoryUse::Life& life = use.lifeOf(i); life.endNs > time && all[i].beginNs <= time)
            visit(all[i], life);
    }
}

std::vector<MemoryOwner> groupByLine(const MemoryUse& use, const HeldByStack& held)
{
    const Run& run = use.run();
    std::map<MemoryOwner::Key, std::pair<MemoryOwner, std::int64_t>> groups; // With the bytes of its `stack`.
    for (const auto& [place, sum] : held) {
        const auto [stack, category, allocator] = place;
        const AllocationSite& site = AllocationSites::of(run)[stack];
        const FrameRecord none;
        const FrameRecord& line = site.line.valid() ? run[site.line] : none;
        // A library's memory serves all modules, and not only the one that happened to call it first.
        const FrameRecord& frame = site.module.valid() && site.library.empty() ? run[site.module] : none;
        const std::string& module = frame.module.empty() ? frame.root : frame.module;
        const MemoryOwner::Key key{
            site.line.valid() ? std::string_view(line.file) : "", line.line, category, allocator, site.library,
            module.empty() ? "" : withoutLayerNumbers(module)};
        auto& [owner, stackBytes] = groups[key];
        if (owner.stacks++ == 0)
            owner = {.process = use.log().process,
                     .device = use.log().device,
                     .category = category,
                     .allocator = allocator,
                     .library = site.library,
                     .module = module,
                     .line = site.line,
                     .stacks = 1,
                     .key = key};
        else if (owner.module != module)
            owner.module = std::get<std::string>(key);
        owner.bytes += sum.bytes;
        owner.count = owner.count.value_or(0) + sum.count;
        owner.largestBytes = std::max(owner.largestBytes, sum.largestBytes);
        if (sum.bytes > stackBytes)
            std::tie(owner.stack, stackBytes) = std::pair(stack, sum.bytes);
    }
    std::vector<MemoryOwner> owners;
    owners.reserve(groups.size());
    for (auto& [key, group] : groups)
        owners.push_back(std::move(group.first));
    return owners;
}

MemoryOwners ownersOf(const MemoryUse& use, const MemoryPoint& point, TimeNs time)
{
    HeldByStack held;
    forEachAlive(use, time, [&](const Allocation& allocation, const MemoryUse::Life& life) {
        if (life.isCounted())
            held[{allocation.stack, life.category, allocation.allocator}].add(allocation.bytes);
    });
    MemoryOwners found{point, groupByLine(use, held)};
    std::int64_t unrecorded = point.allocatedBytes;
    for (const auto& [place, sum] : held) {
        found.stacks.push_back(
            {categoryName(std::get<MemoryCategory>(place)), std::get<StackId>(place), sum.bytes, sum.count});
        unrecorded -= sum.bytes;
    }
    if (unrecorded > 0) {
        const MemoryOwner::Key key{"", 0, MemoryCategory::Unknown, Allocator::Tensor, "", ""};
        auto unknown = std::ranges::find(found.owners, key, &MemoryOwner::key);
        if (unknown == found.owners.end())
            unknown = found.owners.insert(unknown, {.process = use.log().process,
                                                    .device = use.log().device,
                                                    .category = MemoryCategory::Unknown,
                                                    .allocator = Allocator::Tensor,
                                                    .key = key});
        unknown->bytes += unrecorded;
        unknown->count.reset();
        found.stacks.push_back({categoryName(MemoryCategory::Unknown), {}, unrecorded});
    }
    rankOwners(found.owners);
    return found;
}

struct Segment {
    std::uint64_t end = 0;
    bool canJoin = false;
    std::vector<std::pair<const Allocation*, MemoryCategory>> tensors;
};

/// By address. An expandable segment is many mappings side by side.
std::map<std::uint64_t, Segment> segmentsAt(const MemoryUse& use, TimeNs time)
{
    std::map<std::uint64_t, Segment> segments;
    std::map<std::uint64_t, std::pair<const Allocation*, MemoryCategory>> tensors;
    forEachAlive(use, time, [&](const Allocation& allocation, const MemoryUse::Life& life) {
        if (life.isSegment)
            segments[allocation.address] = {allocation.address + static_cast<std::uint64_t>(allocation.bytes),
                                            allocation.allocator == Allocator::Mapped};
        else if (allocation.allocator == Allocator::Tensor)
            tensors[allocation.address] = {&allocation, life.category};
    });
    for (auto at = segments.begin(); at != segments.end() && std::next(at) != segments.end();) {
        if (const auto next = std::next(at);
            at->second.canJoin && next->second.canJoin && at->second.end == next->first)
            at->second.end = segments.extract(next).mapped().end;
        else
            ++at;
    }
    for (const auto& [address, tensor] : tensors) {
        if (const auto later = segments.upper_bound(address);
            later != segments.begin() && address < std::prev(later)->second.end)
            std::prev(later)->second.tensors.push_back(tensor);
    }
    return segments;
}

} // namespace

void rankOwners(std::vector<MemoryOwner>& owners)
{
    double total = 0;
    for (const MemoryOwner& owner : owners)
        total += static_cast<double>(owner.bytes);
    for (MemoryOwner& owner : owners)
        owner.share = total > 0 ? static_cast<double>(owner.bytes) / total : 0;
    std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::bytes);
}

std::int64_t MemoryOwners::bytesOf(MemoryCategory category) const
{
    std::int64_t bytes = 0;
    for (const MemoryOwner& owner : owners)
        bytes += owner.category == category ? owner.bytes : 0;
    return bytes;
}

double MemoryOwners::shareWithLine() const
{
    double share = 0;
    for (const MemoryOwner& owner : owners)
        share += owner.line.valid() ? owner.share : 0;
    return share;
}

MemoryOwners ownersAt(const MemoryUse& use, const MemoryPoint& point)
{
    return ownersOf(use, point, point.timeNs);
}

const MemoryOwners& ownersAtPeak(const MemoryUse& use)
{
    const auto find = [&] {
        const MemoryPoint& peak = use.peak();
        // Only if it explains a good deal more.
        const bool carries = use.knownPeak().knownBytes() - peak.knownBytes() > peak.allocatedBytes / 20;
        MemoryOwners found = ownersOf(use, peak, carries ? use.knownPeak().timeNs : peak.timeNs);
        found.carriedFromNs = carries ? std::optional(use.knownPeak().timeNs) : std::nullopt;
        return found;
    };
    return use.run().derived.get<MemoryOwners>(find, std::to_string(&use.log() - use.run().memory.data()));
}

bool couldNameMore(const Run& run)
{
    return !run.wasImported() && (!run.asked("memory") || run.isPlanned("memory"));
}

FreeBlocks freeBlocksAt(const MemoryUse& use, const MemoryPoint& point)
{
    HeldByStack held;
    std::uint64_t largest = 0;
    std::int64_t recordedBytes = 0;
    for (const auto& [begin, segment] : segmentsAt(use, point.timeNs)) {
        std::uint64_t at = begin;
        std::int64_t usedBytes = 0;
        for (const auto& [tensor, category] : segment.tensors) {
            largest = std::max(largest, tensor->address - std::min(at, tensor->address));
            at = tensor->address + static_cast<std::uint64_t>(tensor->bytes);
            usedBytes += tensor->bytes;
        }
        largest = std::max(largest, segment.end - std::min(at, segment.end));
        recordedBytes += usedBytes;
        const std::int64_t freeBytes = static_cast<std::int64_t>(segment.end - begin) - usedBytes;
        for (const auto& [tensor, category] : freeBytes > usedBytes / 6 ? segment.tensors : decltype(segment.tensors)())
            held[{tensor->stack, category, Allocator::Tensor}].add(freeBytes / std::ssize(segment.tensors));
    }
    FreeBlocks blocks{.holders = groupByLine(use, held)};
    rankOwners(blocks.holders);
    if (point.segmentBytes > 0 && recordedBytes == point.tensorBytes)
        blocks.largestBytes = std::min(static_cast<std::int64_t>(largest), point.unusedBytes());
    return blocks;
}

std::string describeOwner(const Run& run, const MemoryOwner& owner)
{
    std::string text(owner.library);
    if (!text.empty() && owner.allocator == Allocator::Tensor)
        text += " workspace";
    if (owner.line.valid())
        text +=
            fmt::format("{}{}:{}", text.empty() ? "" : " at ", fileName(run[owner.line].file), run[owner.line].line);
    if (const FrameId module = AllocationSites::of(run)[owner.stack].module; module.valid() && owner.library.empty())
        text += (text.empty() ? "" : " in ") +
                moduleLabel(run[module].module.empty() ? "" : owner.module, run[module].function, run[module].root);
    if (text.empty())
        text = owner.stack.valid() ? describeStack(run, owner.stack) : "unknown";
    return text;
}

} // namespace wg
