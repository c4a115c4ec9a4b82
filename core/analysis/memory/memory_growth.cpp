#include "core/analysis/memory/memory_growth.h"

#include "core/analysis/memory/out_of_memory.h"
#include "core/store/launch_links.h"

#include <fmt/format.h>
#include <utility>

namespace wg {
namespace {

constexpr std::size_t fewestSteps = 5;
constexpr std::size_t fewestLateSteps = 16;
constexpr std::size_t mostGroups = 512;
constexpr std::size_t mostWindows = 8;

/// PyTorch's totals are kept for every few milliseconds, so a shorter time may lack its low point.
constexpr DurationNs shortestGroupNs = 5 * millisecond;

/// The optimiser's state comes in the first step, and what a step leaves for the next has doubled by the third.
constexpr std::size_t fewestWarmUpSteps = 2;

/// One step, or a few in a long run.
struct Group {
    std::size_t step = 0;
    MemoryPoint low;
    std::int64_t highBytes = 0;

    std::int64_t lowBytes() const { return low.allocatedBytes; }
};

using Groups = std::span<const Group>;

/// When the host launched the first work from this moment of the GPU's on. It can be hundreds of steps ahead.
TimeNs hostTimeOf(const MemoryUse& use, TimeNs gpuTime)
{
    const Run& run = use.run();
    std::optional<Event> first;
    for (const LaneId id : run[use.log().device].lanes) {
        if (run[id].process != use.log().process || run[id].rows.empty())
            continue;
        if (const Row::Cursor at = run[id].rows.front().from(gpuTime + 1);
            !at.atEnd() && (!first || at.startNs() < first->startNs))
            first = at.event();
    }
    const std::optional<Event> call = first ? launchOf(run, *first) : std::nullopt;
    return call ? std::min(call->startNs, gpuTime) : gpuTime;
}

std::vector<Group> groupsOf(const Steps& steps, const MemoryUse& use)
{
    const std::size_t first = std::max(std::min(steps.warmUpCount, steps.size() / 4), fewestWarmUpSteps);
    if (steps.size() <= first + fewestSteps || use.curve().empty())
        return {};
    // The last step may be cut short. A pool's allocations already have the GPU's times.
    const std::size_t count = steps.size() - 1 - first;
    const auto timeOf = [&](std::size_t step) {
        return use.hasPool() && !use.hasTensors() ? steps.bounds[step].begin
                                                  : hostTimeOf(use, steps.bounds[step].begin);
    };
    TimeNs beginNs = timeOf(first);
    const auto fitting =
        static_cast<std::size_t>(std::max<DurationNs>(timeOf(first + count) - beginNs, 0) / shortestGroupNs);
    std::vector<Group> groups(std::min({count, mostGroups, use.hasTensors() ? std::max(fitting, fewestSteps) : count}));
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const TimeNs endNs = std::max(timeOf(first + count * (i + 1) / groups.size()), beginNs + 1);
        Group& group = groups[i];
        group.step = first + count * i / groups.size();
        if (const auto points = use.curveIn({beginNs, endNs}); !points.empty()) {
            const auto [lowest, highest] = std::ranges::minmax_element(points, {}, &MemoryPoint::allocatedBytes);
            group.low = *lowest;
            group.highBytes = highest->allocatedBytes;
        }
        group.low.timeNs = std::max(group.low.timeNs, std::exchange(beginNs, endNs));
    }
    return groups;
}

/// The lowest group of each of a few windows, and that of the very end. This evens out steps of different sizes.
std::vector<Group> windowLows(Groups groups)
{
    const std::size_t lastBegin = groups.size() - std::max<std::size_t>(groups.size() / 32, 1);
    const std::size_t windows = std::min(mostWindows, lastBegin);
    std::vector<Group> lows;
    lows.reserve(windows + 1);
    for (std::size_t i = 0; i <= windows; ++i) {
        const std::size_t from = lastBegin * i / windows;
        const std::size_t to = i < windows ? lastBegin * (i + 1) / windows : groups.size();
        lows.push_back(std::ranges::min(groups.subspan(from, to - from), {}, &Group::lowBytes));
    }
    return lows;
}

/// Whether it has gone without a new high for no longer than it did before.
bool stillRises(Groups groups)
{
    std::size_t lastRise = 0;
    std::size_t longestRest = 0;
    std::int64_t highest = groups.front().lowBytes();
    for (std::size_t i = 1; i < groups.size(); ++i) {
        // One group alone may lack its low point.
        const std::int64_t low = std::min(groups[i].lowBytes(), groups[std::min(i + 1, groups.size() - 1)].lowBytes());
        if (low <= highest)
            continue;
        longestRest = lastRise > 0 ? std::max(longestRest, i - lastRise) : 0;
        lastRise = i;
        highest = low;
    }
    return groups.size() - lastRise <= 2 * longestRest + 2;
}

bool isSustained(Groups earlier, Groups judged)
{
    const std::vector<Group> lows = windowLows(judged);
    const std::int64_t grown = lows.back().lowBytes() - lows.front().lowBytes();
    std::size_t rises = 0;
    for (std::size_t i = 1; i < lows.size(); ++i) {
        const std::int64_t change = lows[i].lowBytes() - lows[i - 1].lowBytes();
        if (-change > grown / 8)
            return false;
        rises += change > 0 ? 1 : 0;
    }
    // A list that each epoch clears has been as high before.
    const auto isLower = [&](const Group& group) { return group.lowBytes() < lows.back().lowBytes() - grown / 2; };
    const std::int64_t lately = lows.back().lowBytes() - lows[lows.size() - 3].lowBytes();
    return grown > 0 && rises >= 3 && lately > grown / 20 && stillRises(judged) &&
           std::ranges::all_of(earlier, isLower);
}

std::vector<MemoryOwner> gainsBetween(const MemoryOwners& before, const MemoryOwners& after)
{
    std::map<MemoryOwner::Key, const MemoryOwner*> formers;
    for (const MemoryOwner& owner : before.owners)
        formers[owner.key] = &owner;
    std::vector<MemoryOwner> owners = after.owners;
    for (MemoryOwner& owner : owners) {
        if (const auto former = formers.find(owner.key); former != formers.end()) {
            owner.bytes -= former->second->bytes;
            owner.count = owner.count.value_or(0) - std::min(owner.count, former->second->count).value_or(0);
        }
    }
    std::erase_if(
        owners, [](const MemoryOwner& owner) { return owner.bytes <= 0 || owner.category == MemoryCategory::Unknown; });
    return owners;
}

/// Tensors are recorded only in some steps, so this goes by the low points at which more is known than ever before.
/// What gains in only one half of them was allocated once, and counts only if nothing gains in both.
std::vector<MemoryOwner> growingOwners(const MemoryUse& use, Groups groups, bool onlySteady = false)
{
    std::vector<MemoryPoint> records{groups.front().low};
    for (const Group& group : groups) {
        if (group.low.knownBytes() > records.back().knownBytes())
            records.push_back(group.low);
    }
    const MemoryOwners start = ownersAt(use, records.front());
    const MemoryOwners middle = ownersAt(use, records[records.size() / 2]);
    const MemoryOwners end = ownersAt(use, records.back());
    std::map<MemoryOwner::Key, int> halves;
    for (const std::vector<MemoryOwner>& gains : {gainsBetween(start, middle), gainsBetween(middle, end)}) {
        for (const MemoryOwner& owner : gains)
            ++halves[owner.key];
    }
    std::vector<MemoryOwner> owners = gainsBetween(start, end);
    if (const auto isOneOff = [&](const MemoryOwner& owner) { return halves[owner.key] < 2; };
        onlySteady || !std::ranges::all_of(owners, isOneOff))
        std::erase_if(owners, isOneOff);
    rankOwners(owners);
    return owners;
}

/// What a step leaves for the next grows with its inputs, as in batches that are sorted by length. Its temporaries then
/// grow far more, and there are no more tensors than before.
bool followsInputs(const MemoryGrowth& growth, Groups groups)
{
    const auto highOf = [](Groups part) { return std::ranges::min(part, {}, &Group::highBytes).highBytes; };
    const std::size_t few = std::max<std::size_t>(groups.size() / 16, 1);
    return (highOf(groups.last(few)) - highOf(groups.first(few))) / 3 > growth.grownBytes() &&
           (growth.owners.empty() || growth.owners.front().count == 0U);
}

/// In a program that dies in its first step, the only loop is that over a model's layers. Each of those steps runs
/// another module, where a leak runs the same ones again.
bool isOverLayers(const MemoryUse& use, const MemoryGrowth& growth)
{
    if (growth.last.knownBytes() - growth.first.knownBytes() < growth.grownBytes() / 10 * 9)
        return false;
    const AllocationSites& sites = AllocationSites::of(use.run());
    const TimeRange range{growth.first.timeNs, growth.last.timeNs};
    std::map<FrameId, TimeRange> spans;
    for (const Allocation& allocation : use.log().allocations) {
        const TimeNs time = allocation.beginNs;
        if (const FrameId module = sites[allocation.stack].module; module.valid() && range.contains(time))
            spans.try_emplace(module, TimeRange{time, time}).first->second.end = time;
    }
    const auto brief = static_cast<std::size_t>(
        std::ranges::count_if(spans, [&](const auto& span) { return span.second.length() < range.length() / 2; }));
    return 2 * brief > std::max(spans.size(), growth.steps);
}

MemoryGrowth measure(const Steps& steps, Groups groups)
{
    const std::vector<Group> lows = windowLows(groups);
    const Group& middle = lows[lows.size() / 2];
    const TimeRange later{steps.bounds[middle.step].begin, steps.bounds[lows.back().step].begin};
    const double unseenSteps = static_cast<double>(steps.paused.lengthWithin(later)) /
                               static_cast<double>(std::max<DurationNs>(steps.durationNs(steps.typical), 1));
    const auto seenSteps = static_cast<double>(lows.back().step - middle.step);
    // Only a long pause lets the program run on. The short ones hold it up.
    const double count = seenSteps + (steps.paused.lengthWithin(later) > second ? unseenSteps : 0);
    return {.bytesPerStep = static_cast<double>(lows.back().lowBytes() - middle.lowBytes()) / std::max(count, 1.0),
            .steps = lows.back().step - lows.front().step,
            .first = lows.front().low,
            .last = lows.back().low};
}

/// The loop that fills the GPU need not be the main one: it is often the validation after it. Its steps are told by the
/// allocations that the largest owner has kept.
std::optional<MemoryGrowth> growthUntilFailure(const MemoryUse& use)
{
    const std::optional<OutOfMemory>& end = outOfMemoryOf(use);
    if (!end || end->held.owners.empty())
        return std::nullopt;
    const MemoryOwner& top = end->held.owners.front();
    if (!top.stack.valid() || (top.category != MemoryCategory::Activations && top.category != MemoryCategory::Other))
        return std::nullopt;
    const auto& all = use.log().allocations;
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i].stack == top.stack && use.lifeOf(i).isCounted() && all[i].beginNs <= end->failure.timeNs &&
            use.lifeOf(i).endNs > end->failure.timeNs)
            kept.push_back(i);
    }
    // With nothing between them, they are the results of one call.
    if (kept.size() < fewestLateSteps || kept.back() - kept.front() < 3 * kept.size() / 2)
        return std::nullopt;
    MemoryGrowth growth{.steps = kept.size() - 1,
                        .first = use.at(all[kept.front()].beginNs),
                        .last = use.at(all[kept.back()].beginNs),
                        .isSustained = true};
    if (growth.grownBytes() < end->held.point.allocatedBytes / 4 || isOverLayers(use, growth))
        return std::nullopt;
    growth.bytesPerStep = static_cast<double>(growth.grownBytes()) / static_cast<double>(growth.steps);
    growth.owners = gainsBetween(ownersAt(use, growth.first), ownersAt(use, growth.last));
    rankOwners(growth.owners);
    return growth;
}

std::optional<MemoryGrowth> growthOverSteps(const Steps& steps, const MemoryUse& use)
{
    const std::vector<Group> groups = groupsOf(steps, use);
    if (groups.empty())
        return std::nullopt;
    const Groups all(groups);
    for (std::size_t count = all.size(); count == all.size() || count >= std::max(fewestLateSteps, all.size() / 8);
         count /= 2) {
        MemoryGrowth growth = measure(steps, all.last(count));
        if (growth.bytesPerStep <= 0 || !isSustained(all.first(all.size() - count), all.last(count)))
            continue;
        growth.owners = growingOwners(use, all.last(count));
        if (growth.owners.empty() && count < all.size()) // A large step up may have hidden the earlier growth.
            growth.owners = growingOwners(use, all, true);
        if (followsInputs(growth, all.last(count)) || isOverLayers(use, growth))
            break;
        growth.isSustained = true;
        if (const auto capacity = static_cast<double>(use.run()[use.log().device].memoryBytes); capacity > 0) {
            const std::int64_t used = use.peak().allocatedBytes + use.contextBytesAt(growth.last.timeNs).value_or(0);
            growth.stepsLeft = std::max(capacity - static_cast<double>(used), 0.0) / growth.bytesPerStep;
        }
        return growth;
    }
    return measure(steps, all);
}

std::optional<MemoryGrowth> findGrowth(const Steps& steps, const MemoryUse& use)
{
    std::optional<MemoryGrowth> growth = growthOverSteps(steps, use);
    std::optional<MemoryGrowth> fatal = growthUntilFailure(use);
    const bool explains = growth && growth->isSustained && fatal && 2 * growth->grownBytes() > fatal->grownBytes();
    return fatal && !explains ? fatal : growth;
}

} // namespace

const std::optional<MemoryGrowth>& growthOf(const Model& model, const MemoryUse& use)
{
    return model.run().derived.get<std::optional<MemoryGrowth>>(
        [&] { return findGrowth(model.steps(), use); },
        fmt::format("{} {}", static_cast<const void*>(&model), static_cast<const void*>(&use)));
}

} // namespace wg
