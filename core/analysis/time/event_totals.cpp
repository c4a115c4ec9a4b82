#include "core/analysis/time/event_totals.h"

#include "core/analysis/stacks/range_paths.h"

#include <set>

namespace wg {
namespace {

/// `nameOf(type index)` gives no name for a type that is left out. `complete(name, row)` fills in the rest of a row.
NamedTotals totalsByName(const Run& run, TimeRange range, const auto& nameOf, const auto& complete)
{
    std::map<StringId, std::uint32_t> groups;
    std::vector<std::uint32_t> groupOf(run.types.size(), noGroup);
    for (std::size_t type = 0; type < groupOf.size(); ++type) {
        if (const StringId name = nameOf(type); name.valid())
            groupOf[type] = groups.try_emplace(name, groups.size()).first->second;
    }
    const DurationTotals totals = durationTotals(run, range, groupOf, groups.size(), Medians::Quick);
    NamedTotals table;
    for (const auto& [name, group] : groups) {
        if (totals.groups[group].count > 0)
            complete(name, table.rows.emplace_back(NamedTotal{totals.groups[group], run[name]}));
    }
    std::ranges::stable_sort(table.rows, std::greater(), &NamedTotal::totalNs);
    return table;
}

auto namesOfKind(const Run& run, EventKind kind)
{
    return [&run, kind](std::size_t type) { return run.types[type].kind == kind ? run.types[type].name : StringId(); };
}

} // namespace

NamedTotals callTotals(const Run& run, TimeRange range)
{
    return totalsByName(run, range, namesOfKind(run, EventKind::Call),
                        [](StringId, NamedTotal& row) { row.bytes = 0; });
}

NamedTotals rangeTotals(const Run& run, TimeRange range)
{
    const RangeNames names = mergeSeries(run);
    std::set<StringId> nested;
    for (std::size_t type = 0; type < run.types.size(); ++type) {
        if (run[run.types[type].lane].kind == LaneKind::Ranges)
            nested.insert(names.byType[type]);
    }
    const RangeShares split = nested.empty() ? RangeShares() : splitByRanges(run, range, sumGpuWork(run, range));
    std::map<StringId, DurationNs> gpuNs;
    for (const RangeShare& share : split.shares) {
        for (const StringId name : std::set(share.ranges.begin(), share.ranges.end()))
            accumulate(gpuNs[name], share.totalNs);
    }
    const auto nameOf = [&](std::size_t type) {
        const LaneKind lane = run[run.types[type].lane].kind;
        return lane == LaneKind::Ranges  ? names.byType[type]
               : lane == LaneKind::Spans ? run.types[type].name
                                         : StringId();
    };
    NamedTotals table = totalsByName(run, range, nameOf, [&](StringId name, NamedTotal& row) {
        if (const auto series = names.series.find(name); series != names.series.end())
            row.name = series->second;
        if (nested.contains(name))
            row.gpuNs = gpuNs[name];
    });
    table.gpuTimeIsEstimate = split.estimated;
    return table;
}

NamedTotals copyTotals(const Run& run, TimeRange range)
{
    return totalsByName(run, range, namesOfKind(run, EventKind::Transfer), [](StringId, NamedTotal&) {});
}

} // namespace wg
