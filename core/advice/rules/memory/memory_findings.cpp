#include "core/advice/rules/memory/memory_findings.h"

#include "core/base/units.h"

namespace wg {

Finding aboutOwners(const Run& run, const std::vector<MemoryOwner>& owners,
                    const std::function<std::string(const MemoryOwner&)>& valueOf)
{
    constexpr std::size_t mostBars = 4;
    Finding finding{.isMeasured = true, .isAboutMemory = true};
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

bool wasGivenBack(const MemoryGrowth& growth, const OutOfMemory& end)
{
    if (!growth.owners.empty() && end.held.bytesOf(MemoryCategory::Unknown) < growth.owners.front().bytes / 2) {
        const auto then = std::ranges::find(end.held.owners, growth.owners.front().key, &MemoryOwner::key);
        if (then == end.held.owners.end() && end.isFragmentation())
            return true;
    }
    return end.held.point.allocatedBytes < growth.last.allocatedBytes - growth.grownBytes() / 2;
}

bool hasFilledMemory(const MemoryGrowth& growth, const std::optional<OutOfMemory>& end)
{
    return end && growth.isSustained && !wasGivenBack(growth, *end) &&
           growth.grownBytes() >= std::max({end->failure.bytes, end->held.point.allocatedBytes / 10, leastGrownBytes});
}

} // namespace wg
