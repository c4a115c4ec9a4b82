#include "core/tables/kernel_tables.h"

#include "core/analysis/kernels/occupancy.h"
#include "core/model/hardware.h"
#include "core/tables/operator_tables.h"

namespace wg {
namespace {

/// Some traces do not have launch shapes.
auto ofShape(auto get)
{
    return [get](const Run& run, const KernelRow& row) {
        const ShapeRecord& shape = run[row.kernel].shape;
        return shape.gridX != 0 ? toCell(std::invoke(get, shape)) : Cell();
    };
}

auto ofNextOccupancy(auto get)
{
    return [get](const Run& run, const KernelRow& row) {
        const std::optional<OccupancyStep> step = nextOccupancyStep(gpuOf(run, run[row.kernel]), run[row.kernel].shape);
        return step ? toCell(std::invoke(get, *step)) : Cell();
    };
}

auto ofOccupancy(auto get)
{
    return [get](const Run& run, const KernelRow& row) {
        const std::optional<Occupancy> occupancy = occupancyOf(run, row.kernel);
        return occupancy ? toCell(std::invoke(get, *occupancy)) : Cell();
    };
}

/// What the two tables share, between the fields that are their own.
Fields<KernelRow> aroundTimes(Fields<KernelRow> before, const Fields<KernelRow>& after)
{
    before.insert(before.end(),
                  {{{"count", "Launches", Style::Count}, &KernelRow::count},
                   {{"total_ns", "Total", Style::Duration, "The sum of its launches' durations."}, &KernelRow::totalNs},
                   {{"share", "Share", Style::Share, "Of the time of all kernels."}, &KernelRow::share},
                   {{"median_ns", "Median", Style::Duration,
                     "Without replayed launches. May be estimated above a million launches."},
                    &KernelRow::medianNs},
                   {{"min_ns", "Min", Style::Duration, "The shortest launch.", false}, &KernelRow::minNs},
                   {{"max_ns", "Max", Style::Duration, "The longest launch.", false}, &KernelRow::maxNs}});
    before.insert(before.end(), after.begin(), after.end());
    return withOperatorFields(std::move(before), [](const KernelRow& row) {
        return row.variants.empty() ? std::span(&row.kernel, 1) : std::span(row.variants);
    });
}

const char* whyNoKernels(const Run& run)
{
    return run.digests.empty() ? "No kernel ran." : "A digest has no kernels.";
}

} // namespace

const Fields<KernelRow>& kernelTotalFields()
{
    static const Fields<KernelRow> fields = aroundTimes(
        {{{"name"}, fullKernelName}},
        {{{"variants", "Variants", Style::Count, "How many launch shapes and versions of its code it has."},
          [](const KernelRow& row) { return row.variants.size(); }},
         {{"kernel_ids"}, [](const KernelRow& row) { return idList(row.variants); }},
         {{"short_name", "Kernel", Style::Kernel, "One row for each name, over all its variants."}, shortKernelName}});
    return fields;
}

Table kernelTotalsTable(ReportContext& context)
{
    const std::vector<KernelRow> rows = kernelTotals(context.run).rows;
    Table table = tabulate("Kernels", kernelTotalFields(), context.run, rows, context.options.top);
    table.note = rows.empty() ? whyNoKernels(context.run) : "";
    return table;
}

const Fields<KernelRow>& kernelFields()
{
    static const Fields<KernelRow> fields = aroundTimes(
        {{{"id", "Id", Style::Count}, [](const KernelRow& row) { return row.kernel.index(); }},
         {{"name"}, fullKernelName}},
        {{{"grid", "Grid", Style::Extent, "The blocks of a launch."},
          ofShape([](const ShapeRecord& s) { return IdList{s.gridX, s.gridY, s.gridZ}; })},
         {{"block", "Block", Style::Extent, "The threads of a block."},
          ofShape([](const ShapeRecord& s) { return IdList{s.blockX, s.blockY, s.blockZ}; })},
         {{"registers"}, ofShape(&ShapeRecord::registers)},
         {{"shared_bytes"},
          ofShape([](const ShapeRecord& s) { return std::uint64_t{s.staticSharedBytes} + s.dynamicSharedBytes; })},
         {{"local_bytes"}, ofShape(&ShapeRecord::localBytesPerThread)},
         {{"theoretical_occupancy"}, ofOccupancy(&Occupancy::theoretical)},
         {{"occupancy_limiter"},
          ofOccupancy([](const Occupancy& occupancy) { return limiterName(occupancy.limiter); })},
         {{"next_occupancy"}, ofNextOccupancy(&OccupancyStep::theoretical)},
         {{"next_occupancy_registers"}, ofNextOccupancy(&OccupancyStep::mostRegisters)},
         {{"next_occupancy_shared_bytes"}, ofNextOccupancy(&OccupancyStep::mostSharedBytes)},
         {{"next_occupancy_threads"}, ofNextOccupancy(&OccupancyStep::threadsPerBlock)},
         {{"gpu_fill", "GPU fill", Style::Percent,
           "The share of the GPU's warp slots that a launch of this shape can fill."},
          ofOccupancy(&Occupancy::fill)},
         {{"graph_launches"}, &KernelRow::graphCount},
         {{"replayed_launches"}, &KernelRow::replayedCount},
         {{"short_name", "Kernel", Style::Kernel, "One row for each variant: a name, its code and a launch shape."},
          shortKernelName},
         {{"symbol"}, [](const Run& run, const KernelRow& row) { return run[run[row.kernel].symbol]; }}});
    return fields;
}

Table kernelsTable(ReportContext& context)
{
    const std::vector<KernelRow> rows = kernelTable(context.run, TimeRange::all(), Medians::Exact).rows;
    Table table = tabulate("Kernels by variant", kernelFields(), context.run, rows, context.options.top);
    table.note = rows.empty() ? whyNoKernels(context.run) : "";
    return table;
}

} // namespace wg
