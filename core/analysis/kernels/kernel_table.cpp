#include "core/analysis/kernels/kernel_table.h"

#include "core/store/type_sums.h"

#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::uint64_t quickExactLimit = 1'000'000;

/// Launches whose durations are summarised together: a kernel's normal ones, or its replayed ones.
struct Spread {
    std::uint64_t count = 0;
    DurationNs minNs = INT64_MAX;
    DurationNs maxNs = 0;
    std::vector<std::pair<DurationNs, std::uint32_t>> blockMedians;

    void add(const TypeTotal& total)
    {
        count += total.count;
        minNs = std::min(minNs, total.minNs);
        maxNs = std::max(maxNs, total.maxNs);
        blockMedians.emplace_back(total.medianNs, total.count);
    }

    DurationNs weightedMedian()
    {
        std::sort(blockMedians.begin(), blockMedians.end());
        std::uint64_t below = 0;
        for (const auto& [medianNs, weight] : blockMedians) {
            below += weight;
            if (2 * below >= count)
                return medianNs;
        }
        return 0;
    }
};

void forEachGpuRow(const Run& run, const auto& onRow)
{
    for (const Lane& lane : run.lanes) {
        if (lane.isGpu())
            std::for_each(lane.rows.begin(), lane.rows.end(), onRow);
    }
}

void setExactMedians(const Run& run, TimeRange range, std::vector<KernelRow>& rows)
{
    std::vector<std::vector<DurationNs>> durations(rows.size());
    std::vector<std::vector<DurationNs>*> listOfType(run.types.size());
    for (std::size_t i = 0; i < listOfType.size(); ++i) {
        const EventType& type = run.types[i];
        if (type.kind != EventKind::Kernel)
            continue;
        const KernelRow& row = rows[type.kernel.index()];
        if (type.replayed == (row.replayedCount == row.count)) {
            listOfType[i] = &durations[type.kernel.index()];
            listOfType[i]->reserve(row.count);
        }
    }
    forEachGpuRow(run, [&](const Row& row) {
        row.forEach(range, [&](const Event& event) {
            if (auto* list = listOfType[event.type.index()]; list && event.startNs >= range.begin)
                list->push_back(event.durationNs);
        });
    });
    for (std::size_t i = 0; i < rows.size(); ++i)
        rows[i].medianNs = durations[i].empty() ? 0 : medianOf(durations[i]);
}

std::string formatDimensions(std::uint32_t x, std::uint32_t y, std::uint32_t z)
{
    if (x == 0)
        return "–";
    if (z > 1)
        return fmt::format("{}×{}×{}", x, y, z);
    return y > 1 ? fmt::format("{}×{}", x, y) : std::to_string(x);
}

} // namespace

KernelTable kernelTable(const Run& run, TimeRange range, Medians medians)
{
    KernelTable table{std::vector<KernelRow>(run.kernels.size())};
    std::vector<std::array<Spread, 2>> spreads(run.kernels.size());
    std::uint64_t launches = 0;
    double allNs = 0;
    forEachGpuRow(run, [&](const Row& lane) {
        lane.forEachTotal(range, [&](const TypeTotal& total) {
            const EventType& type = run[total.type];
            if (type.kind != EventKind::Kernel)
                return;
            KernelRow& row = table.rows[type.kernel.index()];
            row.count += total.count;
            row.graphCount += type.inGraph ? total.count : 0;
            row.replayedCount += type.replayed ? total.count : 0;
            accumulate(row.totalNs, total.totalNs);
            spreads[type.kernel.index()][type.replayed ? 1 : 0].add(total);
            launches += total.count;
            allNs += static_cast<double>(total.totalNs);
        });
    });

    table.mediansAreExact = medians == Medians::Exact || launches <= quickExactLimit;
    if (table.mediansAreExact)
        setExactMedians(run, range, table.rows);
    for (std::size_t i = 0; i < table.rows.size(); ++i) {
        KernelRow& row = table.rows[i];
        Spread& spread = spreads[i][spreads[i][0].count > 0 ? 0 : 1];
        row.kernel = KernelId(i);
        row.minNs = spread.minNs;
        row.maxNs = spread.maxNs;
        row.share = allNs > 0 ? static_cast<double>(row.totalNs) / allNs : 0;
        if (!table.mediansAreExact)
            row.medianNs = spread.weightedMedian();
    }
    std::erase_if(table.rows, [](const KernelRow& row) { return row.count == 0; });
    std::stable_sort(table.rows.begin(), table.rows.end(),
                     [](const KernelRow& a, const KernelRow& b) { return a.totalNs > b.totalNs; });
    return table;
}

std::string formatGrid(const Kernel& kernel)
{
    return formatDimensions(kernel.shape.gridX, kernel.shape.gridY, kernel.shape.gridZ);
}

std::string formatBlock(const Kernel& kernel)
{
    return formatDimensions(kernel.shape.blockX, kernel.shape.blockY, kernel.shape.blockZ);
}

} // namespace wg
