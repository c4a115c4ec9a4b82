#include "core/analysis/memory/memory_growth.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::size_t fewestSteps = 5;
constexpr std::size_t mostWindows = 9;

/// The optimiser's state comes in the first step, and what a step leaves for the next has doubled by the third.
constexpr std::size_t fewestWarmUpSteps = 2;

MemoryPoint lowestIn(const MemoryUse& use, TimeRange range)
{
    const auto points = use.curveIn(range);
    MemoryPoint lowest =
        points.empty() ? use.at(range.begin) : std::ranges::min(points, {}, &MemoryPoint::allocatedBytes);
    lowest.timeNs = std::max(lowest.timeNs, range.begin);
    return lowest;
}

/// When the program began to free its memory for good, if that was in the loop. The host is ahead of the GPU, so it may
/// be exiting while the last steps still run.
TimeNs endOfUse(const MemoryUse& use, TimeNs loopBeginNs)
{
    const std::vector<MemoryPoint>& curve = use.curve();
    std::size_t last = curve.empty() ? 0 : curve.size() - 1;
    while (last > 0 && curve[last].allocatedBytes <= curve[last - 1].allocatedBytes)
        --last;
    const bool isFreedAfter = last + 1 < curve.size() && curve[last].timeNs > loopBeginNs;
    return isFreedAfter ? curve[last + 1].timeNs : INT64_MAX;
}

bool isSustained(const std::vector<MemoryPoint>& lows)
{
    const std::int64_t grown = lows.back().allocatedBytes - lows.front().allocatedBytes;
    std::size_t rises = 0;
    for (std::size_t i = 1; i < lows.size(); ++i) {
        const std::int64_t change = lows[i].allocatedBytes - lows[i - 1].allocatedBytes;
        if (-change > grown / 8)
            return false;
        rises += change > grown / 50 ? 1 : 0;
    }
    const std::int64_t lately = lows.back().allocatedBytes - lows[lows.size() - 3].allocatedBytes;
    return grown > 0 && rises >= 3 && lately > grown / 20;
}

/// Tensors are recorded only in some steps, so this compares the first low point with the later one that knows most.
std::vector<MemoryOwner> growingOwners(const MemoryUse& use, const StepBounds& bounds, std::size_t first,
                                       std::size_t end)
{
    const MemoryPoint start = lowestIn(use, bounds[first]);
    MemoryPoint later = start;
    for (std::size_t step = first + 1; step < end; step += 1 + (end - first) / 10'000) {
        if (const MemoryPoint low = lowestIn(use, bounds[step]); low.knownBytes() >= later.knownBytes())
            later = low;
    }
    std::map<MemoryOwner::Key, const MemoryOwner*> before;
    const MemoryOwners atStart = ownersAt(use, start);
    for (const MemoryOwner& owner : atStart.owners)
        before[owner.key] = &owner;
    std::vector<MemoryOwner> owners = ownersAt(use, later).owners;
    double grown = 0;
    for (MemoryOwner& owner : owners) {
        if (const auto former = before.find(owner.key); former != before.end()) {
            owner.bytes -= former->second->bytes;
            owner.count = owner.count.value_or(0) - std::min(owner.count, former->second->count).value_or(0);
        }
        owner.bytes = owner.category == MemoryCategory::Unknown ? 0 : owner.bytes;
        grown += static_cast<double>(std::max<std::int64_t>(owner.bytes, 0));
    }
    std::erase_if(owners, [](const MemoryOwner& owner) { return owner.bytes <= 0; });
    for (MemoryOwner& owner : owners)
        owner.share = static_cast<double>(owner.bytes) / grown;
    std::ranges::stable_sort(owners, std::greater(), &MemoryOwner::bytes);
    return owners;
}

std::optional<MemoryGrowth> findGrowth(const Steps& steps, const MemoryUse& use)
{
    const StepBounds& bounds = steps.bounds;
    const std::size_t first = std::max(std::min(steps.warmUpCount, steps.size() / 4), fewestWarmUpSteps);
    const std::size_t end =
        steps.empty() ? 0 : std::min(steps.size() - 1, bounds.firstEndingAfter(endOfUse(use, bounds[0].end)));
    if (end < first + fewestSteps || use.curve().empty())
        return std::nullopt;

    MemoryGrowth growth{.steps = end - first};
    const std::size_t windows = std::min(mostWindows - 1, growth.steps - 1);
    const std::size_t lastBegin = end - std::max<std::size_t>(growth.steps / 32, 1);
    for (std::size_t i = 0; i <= windows; ++i) {
        const std::size_t from = first + (lastBegin - first) * i / windows;
        const std::size_t to = i < windows ? first + (lastBegin - first) * (i + 1) / windows : end;
        growth.lows.push_back(lowestIn(use, {bounds[from].begin, bounds[std::max(to, from + 1) - 1].end}));
    }
    const MemoryPoint& middle = growth.lows[growth.lows.size() / 2];
    growth.range = {middle.timeNs, growth.lows.back().timeNs};
    const double unseenSteps = static_cast<double>(steps.paused.lengthWithin(growth.range)) /
                               static_cast<double>(std::max<DurationNs>(steps.durationNs(steps.typical), 1));
    const auto seenSteps = bounds.firstEndingAfter(growth.range.end) - bounds.firstEndingAfter(growth.range.begin);
    growth.bytesPerStep = static_cast<double>(growth.lows.back().allocatedBytes - middle.allocatedBytes) /
                          std::max(static_cast<double>(seenSteps) + unseenSteps, 1.0);
    growth.isSustained = isSustained(growth.lows) && growth.bytesPerStep > 0;
    if (!growth.isSustained)
        return growth;
    growth.owners = growingOwners(use, bounds, first, end);
    if (const auto capacity = static_cast<double>(use.run()[use.log().device].memoryBytes); capacity > 0) {
        const std::int64_t used = use.peak().allocatedBytes + use.contextBytesAt(growth.range.end).value_or(0);
        growth.stepsLeft = std::max(capacity - static_cast<double>(used), 0.0) / growth.bytesPerStep;
    }
    return growth;
}

} // namespace

const std::optional<MemoryGrowth>& growthOf(const Model& model, const MemoryUse& use)
{
    return model.run().derived.get<std::optional<MemoryGrowth>>(
        [&] { return findGrowth(model.steps(), use); },
        fmt::format("{} {}", static_cast<const void*>(&model), static_cast<const void*>(&use)));
}

} // namespace wg
