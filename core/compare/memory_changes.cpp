#include "core/compare/memory_changes.h"

#include "core/base/system/file.h"
#include "core/base/units.h"

namespace wg {

std::string OwnerChange::describe() const
{
    return category == MemoryCategory::Unknown ? label : std::string(categoryName(category)) + ": " + label;
}

std::optional<MemoryChanges> memoryChanges(const Comparison& comparison)
{
    if (comparison.run(0).memory.empty() || comparison.run(1).memory.empty())
        return std::nullopt;
    const MemoryUse& base = MemoryUse::of(comparison.run(0)).front();
    const MemoryUse& next = MemoryUse::of(comparison.run(1)).front();
    if (base.hasTensors() != next.hasTensors()) // An older recording has only the driver's side of PyTorch.
        return std::nullopt;
    MemoryChanges changes;
    changes.peaks.push_back({"allocated", {base.peakAllocatedBytes(), next.peakAllocatedBytes()}});
    if (base.peakSegmentBytes() > 0 && next.peakSegmentBytes() > 0)
        changes.peaks.push_back({"reserved", {base.peakSegmentBytes(), next.peakSegmentBytes()}});
    if (base.contextBytesAt(0) && next.contextBytesAt(0))
        changes.peaks.push_back({"process", {base.peakProcessBytes(), next.peakProcessBytes()}});

    using Key = std::tuple<std::string, std::string, MemoryCategory, std::string_view, std::string>;
    constexpr std::string_view otherLines = ", with other lines of its function";
    std::map<Key, OwnerChange> owners;
    bool haveOwners = true;
    for (const std::size_t side : {0U, 1U}) {
        const Run& run = comparison.run(side);
        const MemoryOwners& held = ownersAtPeak(MemoryUse::of(run).front());
        haveOwners = haveOwners && held.bytesOf(MemoryCategory::Unknown) < held.point.allocatedBytes;
        for (const MemoryOwner& owner : held.owners) { // The largest comes first, and gives the label.
            const FrameRecord line = owner.line.valid() ? run[owner.line] : FrameRecord();
            OwnerChange& change = owners[{std::string(fileName(line.file)), line.function, owner.category,
                                          owner.library, std::get<std::string>(owner.key)}];
            if (const std::string label = describeOwner(run, owner); change.bytes[side] == 0)
                change.label = label;
            else if (label != change.label && !change.label.ends_with(otherLines))
                change.label += otherLines;
            change.category = owner.category;
            change.bytes[side] += owner.bytes;
        }
    }
    for (auto& [key, change] : owners) {
        if (haveOwners && change.addedBytes() != 0)
            changes.owners.push_back(std::move(change));
    }
    std::ranges::stable_sort(changes.owners, std::greater(),
                             [](const OwnerChange& change) { return std::abs(change.addedBytes()); });
    return changes;
}

std::string formatBytesChange(std::int64_t bytes)
{
    return (bytes > 0 ? "+" : bytes < 0 ? "−" : "") + formatBytes(static_cast<double>(std::abs(bytes)));
}

} // namespace wg
