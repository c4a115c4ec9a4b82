#include "core/analysis/kernels/kernel_table.h"
#include "core/analysis/kernels/occupancy.h"
#include "core/tables/sections.h"

namespace wg {

Table kernelsSection(const Run& run, const ReportOptions& options)
{
    Table table{.title = "Kernels",
                .columns = {{"id", "Id", Style::Count},
                            {"name"},
                            {"count", "Count", Style::Count},
                            {"total_ns", "Total", Style::Duration},
                            {"share", "Share", Style::Percent},
                            {"median_ns", "Median", Style::Duration},
                            {"min_ns"},
                            {"max_ns"},
                            {"grid", "Grid"},
                            {"block", "Block"},
                            {"registers"},
                            {"shared_bytes"},
                            {"local_bytes"},
                            {"theoretical_occupancy"},
                            {"occupancy_limiter"},
                            {"gpu_fill", "Fill", Style::Percent},
                            {"graph_launches"},
                            {"replayed_launches"},
                            {"short_name", "Kernel"},
                            {"symbol"}}};
    std::vector<KernelRow> rows = kernelTable(run, TimeRange::all(), Medians::Exact).rows;
    if (rows.empty())
        table.note = "No kernel ran.";
    keepTop(rows, options, table);
    for (const KernelRow& row : rows) {
        const Kernel& kernel = run[row.kernel];
        const ShapeRecord& shape = kernel.shape;
        const auto ifShaped = [&](Cell cell) { return shape.gridX != 0 ? std::move(cell) : Cell(); };
        const std::optional<Occupancy> occupancy = occupancyOf(run, row.kernel);
        table.rows.push_back({integer(row.kernel.index()),
                              run[kernel.name],
                              integer(row.count),
                              row.totalNs,
                              row.share,
                              row.medianNs,
                              row.minNs,
                              row.maxNs,
                              ifShaped(IdList{shape.gridX, shape.gridY, shape.gridZ}),
                              ifShaped(IdList{shape.blockX, shape.blockY, shape.blockZ}),
                              ifShaped(integer(shape.registers)),
                              ifShaped(integer(std::uint64_t{shape.staticSharedBytes} + shape.dynamicSharedBytes)),
                              ifShaped(integer(shape.localBytesPerThread)),
                              occupancy ? occupancy->theoretical : Cell(),
                              occupancy ? std::string(limiterName(occupancy->limiter)) : Cell(),
                              occupancy ? occupancy->fill : Cell(),
                              integer(row.graphCount),
                              integer(row.replayedCount),
                              run[kernel.shortName],
                              run[kernel.symbol]});
    }
    return table;
}

} // namespace wg
