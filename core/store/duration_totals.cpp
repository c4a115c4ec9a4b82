#include "core/store/duration_totals.h"

#include "core/store/type_sums.h"

namespace wg {
namespace {

constexpr std::uint64_t quickExactLimit = 1'000'000;

using BlockMedians = std::vector<std::pair<DurationNs, std::uint32_t>>;

DurationNs weightedMedian(BlockMedians& medians, std::uint64_t count)
{
    std::ranges::sort(medians);
    std::uint64_t below = 0;
    for (const auto& [medianNs, weight] : medians) {
        below += weight;
        if (2 * below >= count)
            return medianNs;
    }
    return 0;
}

std::vector<const Row*> rowsWithGroups(const Run& run, std::span<const std::uint32_t> groupOf)
{
    std::vector<bool> isNeeded(run.lanes.size());
    for (std::size_t type = 0; type < groupOf.size(); ++type) {
        if (groupOf[type] != noGroup)
            isNeeded[run.types[type].lane.index()] = true;
    }
    std::vector<const Row*> rows;
    for (std::size_t lane = 0; lane < isNeeded.size(); ++lane) {
        for (const Row& row : isNeeded[lane] ? run.lanes[lane].rows : std::span<const Row>())
            rows.push_back(&row);
    }
    return rows;
}

void setExactMedians(std::span<const Row* const> rows, TimeRange range, std::span<const std::uint32_t> groupOf,
                     std::vector<DurationTotal>& groups)
{
    std::vector<std::vector<DurationNs>> durations(groups.size());
    for (std::size_t i = 0; i < groups.size(); ++i)
        durations[i].reserve(groups[i].count);
    for (const Row* row : rows) {
        for (const Row::Part& part : row->partsNear(range)) {
            const Block& block = *part.block;
            const std::size_t end = block.firstStartingFrom(range.end);
            for (std::size_t i = block.firstStartingFrom(range.begin); i < end; ++i) {
                if (const std::uint32_t group = groupOf[block.type(i).index()]; group != noGroup)
                    durations[group].push_back(block.durationNs(i));
            }
        }
    }
    for (std::size_t i = 0; i < groups.size(); ++i)
        groups[i].medianNs = durations[i].empty() ? 0 : medianOf(durations[i]);
}

} // namespace

DurationTotals durationTotals(const Run& run, TimeRange range, std::span<const std::uint32_t> groupOf,
                              std::size_t groups, Medians medians)
{
    DurationTotals totals{std::vector<DurationTotal>(groups)};
    std::vector<BlockMedians> blockMedians(groups);
    std::uint64_t events = 0;
    const std::vector<const Row*> rows = rowsWithGroups(run, groupOf);
    for (const Row* row : rows) {
        row->forEachTotal(range, [&](const TypeTotal& total) {
            const std::uint32_t index = groupOf[total.type.index()];
            if (index == noGroup)
                return;
            DurationTotal& group = totals.groups[index];
            group.minNs = group.count == 0 ? total.minNs : std::min(group.minNs, total.minNs);
            group.maxNs = std::max(group.maxNs, total.maxNs);
            group.count += total.count;
            group.bytes += total.bytes;
            accumulate(group.totalNs, total.totalNs);
            if (medians == Medians::Quick)
                blockMedians[index].emplace_back(total.medianNs, total.count);
            events += total.count;
        });
    }
    totals.mediansAreExact = medians == Medians::Exact || events <= quickExactLimit;
    if (totals.mediansAreExact)
        setExactMedians(rows, range, groupOf, totals.groups);
    for (std::size_t i = 0; i < groups && !totals.mediansAreExact; ++i)
        totals.groups[i].medianNs = weightedMedian(blockMedians[i], totals.groups[i].count);
    return totals;
}

} // namespace wg
