#include "core/analysis/kernels/kernel_table.h"

#include "core/store/type_sums.h"

#include <fmt/format.h>
#include <numeric>

namespace wg {
namespace {

/// `rowOf` gives each KernelId's row. Of a row's two groups, the second has its replayed launches.
KernelTable tableBy(const Run& run, TimeRange range, Medians medians, std::span<const std::uint32_t> rowOf,
                    std::size_t rows)
{
    std::vector<std::uint32_t> groupOf;
    for (const EventType& type : run.types)
        groupOf.push_back(type.kernel.valid() ? 2 * rowOf[type.kernel.index()] + (type.replayed ? 1 : 0) : noGroup);
    const DurationTotals totals = durationTotals(run, range, groupOf, 2 * rows, medians);

    KernelTable table{std::vector<KernelRow>(rows), totals.mediansAreExact};
    std::vector<TypeSum> byKernel(run.kernels.size());
    double allNs = 0;
    for (std::size_t i = 0; const TypeSum& sum : sumGpuWork(run, range)) {
        const EventType& type = run.types[i++];
        if (!type.kernel.valid())
            continue;
        table.rows[rowOf[type.kernel.index()]].graphCount += type.inGraph ? sum.count : 0;
        byKernel[type.kernel.index()].count += sum.count;
        accumulate(byKernel[type.kernel.index()].totalNs, sum.totalNs);
        allNs += static_cast<double>(sum.totalNs);
    }
    for (std::size_t i = 0; i < byKernel.size(); ++i) {
        if (byKernel[i].count > 0)
            table.rows[rowOf[i]].variants.emplace_back(i);
    }
    for (std::size_t i = 0; i < rows; ++i) {
        KernelRow& row = table.rows[i];
        const DurationTotal& normal = totals.groups[2 * i];
        const DurationTotal& replayed = totals.groups[2 * i + 1];
        const DurationTotal& spread = normal.count > 0 ? normal : replayed;
        std::ranges::stable_sort(row.variants, std::greater(),
                                 [&](KernelId id) { return byKernel[id.index()].totalNs; });
        row.kernel = row.variants.empty() ? KernelId() : row.variants.front();
        row.count = normal.count + replayed.count;
        row.replayedCount = replayed.count;
        row.totalNs = normal.totalNs;
        accumulate(row.totalNs, replayed.totalNs);
        row.minNs = spread.minNs;
        row.medianNs = spread.medianNs;
        row.maxNs = spread.maxNs;
        row.share = allNs > 0 ? static_cast<double>(row.totalNs) / allNs : 0;
    }
    std::erase_if(table.rows, [](const KernelRow& row) { return row.count == 0; });
    std::ranges::stable_sort(table.rows, std::greater(), &KernelRow::totalNs);
    return table;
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
    std::vector<std::uint32_t> rowOf(run.kernels.size());
    std::iota(rowOf.begin(), rowOf.end(), 0);
    return tableBy(run, range, medians, rowOf, rowOf.size());
}

KernelTable kernelTotals(const Run& run, TimeRange range)
{
    std::map<StringId, std::uint32_t> rowOfName;
    std::vector<std::uint32_t> rowOf;
    for (const Kernel& kernel : run.kernels)
        rowOf.push_back(rowOfName.try_emplace(kernel.name, rowOfName.size()).first->second);
    return tableBy(run, range, Medians::Quick, rowOf, rowOfName.size());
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
