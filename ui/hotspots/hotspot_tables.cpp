#include "ui/hotspots/hotspot_tables.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {
namespace {

TableColumn stallsColumn(int width)
{
    return {.title = "Stalls", .toolTip = "Why warps waited, in the colours of the stall chart.", .width = width};
}

/// What both rankings of places end with.
std::vector<TableColumn> withPlaceColumns(std::vector<TableColumn> columns)
{
    columns.insert(
        columns.end(),
        {{.title = "Kernel", .width = 132},
         {.title = "Time",
          .toolTip = "An estimate: the kernel's measured time, divided by its samples.",
          .numeric = true,
          .width = 76,
          .unit = "ns"},
         {.title = "Of kernel",
          .toolTip = "The share of the kernel's samples, and by how many points it can be off, at 95% confidence.",
          .numeric = true,
          .width = 104},
         stallsColumn(84)});
    return columns;
}

TableCell nameCell(const Run& run, const HotFunction& function)
{
    const std::string& name = run[function.names.shortName];
    return {.text = toQt(name), .swatch = kernelColor(name), .fullText = toQt(run[function.names.name])};
}

TableCell timeCell(const std::optional<double>& timeNs)
{
    return timeNs ? durationCell(*timeNs) : absentCell("No launch of this code was traced");
}

TableCell stallsCell(const Run& run, const HotFunction& function, const StallCounts& stalls)
{
    TableCell cell{.toolTip = describeStalls(run, function, stalls)};
    QStringList parts;
    for (const StallCounts::Count& count : stalls.byReason) {
        cell.bar.push_back(
            {static_cast<double>(count.samples) / static_cast<double>(stalls.samples), stallColor(run[count.reason])});
        parts += toQt(run[count.reason]) + '=' + QString::number(count.samples);
    }
    if (cell.bar.size() == 1)
        cell.bar.emplace_back(); // A stacked bar is drawn thicker, and all rows should match.
    cell.fullText = parts.join(' ');
    return cell;
}

TableCell placeCell(const Run& run, const HotPlace& place, const StallCounts& stalls, int column)
{
    const HotFunction& function = place.listing->function;
    if (column == 0)
        return nameCell(run, function);
    if (column == 1)
        return timeCell(place.estimate.timeNs);
    if (column == 2)
        return {.text = shareWithMargin(place.estimate),
                .value = place.estimate.ofFunction,
                .muted = function.samples() < enoughSamples};
    return stallsCell(run, function, stalls);
}

} // namespace

std::vector<TableColumn> functionColumns()
{
    return {{.title = "Kernel"},
            {.title = "Time", .numeric = true, .width = 80, .unit = "ns"},
            {.title = "Share", .toolTip = "Of the time of all kernels.", .numeric = true, .width = 120},
            stallsColumn(130),
            {.title = "Samples", .numeric = true, .width = 86},
            {.title = "Not issued",
             .toolTip = "The part of the samples in which the scheduler issued nothing at all: stalls that no other "
                        "warp hid.",
             .numeric = true,
             .width = 96}};
}

TableModel::CellFunction functionCells(const RunPtr& run, const HotspotsPtr& hotspots)
{
    return [run, hotspots](int row, int column) -> TableCell {
        const HotFunction& function = hotspots->functions[row];
        const StallCounts& stalls = function.profile.stalls;
        if (column == 0)
            return nameCell(*run, function);
        if (column <= 2 && function.timeNs == 0)
            return timeCell(std::nullopt);
        if (column <= 2)
            return column == 1 ? durationCell(function.timeNs)
                               : shareCell(function.share, kernelColor((*run)[function.names.shortName]));
        if (stalls.samples == 0)
            return absentCell("No samples");
        if (column == 3)
            return stallsCell(*run, function, stalls);
        const double notIssued = estimate(function, stalls.notIssued).ofFunction;
        TableCell cell = column == 4 ? countCell(stalls.samples)
                                     : TableCell{.text = toQt(formatPercent(notIssued)), .value = notIssued};
        cell.muted = stalls.samples < enoughSamples;
        if (cell.muted)
            cell.toolTip = "Too few samples to rely on";
        return cell;
    };
}

std::vector<TableColumn> lineColumns()
{
    return withPlaceColumns({{.title = "Line", .width = 132}, {.title = "Source", .code = true}});
}

TableModel::CellFunction lineCells(const RunPtr& run, const PlacesPtr& places, Side side)
{
    return [run, places, side](int row, int column) -> TableCell {
        const HotPlace& place = (*places)[row];
        const Listing& listing = *place.listing;
        const LineId id(place.index);
        const ListedLine& line = listing[id];
        if (column == 0)
            return {.text = toQt(listing.place(id)),
                    .fullText = toQt(listing.files[line.file].path) + ':' + QString::number(line.number)};
        if (column == 1) {
            const QString text = toQt(trim(listing.sourceText(id)).substr(0, 1000));
            return {.text = text, .toolTip = text};
        }
        return placeCell(*run, place, line.cost[side], column - 2);
    };
}

std::vector<TableColumn> instructionColumns()
{
    return withPlaceColumns(
        {{.title = "PC", .numeric = true, .width = 76, .code = true}, {.title = "Instruction", .code = true}});
}

TableModel::CellFunction instructionCells(const RunPtr& run, const PlacesPtr& places, Side side)
{
    return [run, places, side](int row, int column) -> TableCell {
        const HotPlace& place = (*places)[row];
        const ListedInstruction& instruction = place.listing->instructions[place.index];
        if (column == 0)
            return {.text = formatOffset(instruction.offset), .value = instruction.offset};
        if (column == 1) {
            const QString sass = toQt(place.listing->sass(place.index));
            const QString line = toQt(place.listing->place(instruction.line));
            return {.text = sass.isEmpty() ? line : sass, .toolTip = (sass + '\n' + line).trimmed()};
        }
        return placeCell(*run, place, instruction.cost[side], column - 2);
    };
}

} // namespace wg::ui
