#include "ui/hotspots/hotspot_tables.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tables/hotspot_tables.h"
#include "ui/hotspots/stall_text.h"
#include "ui/kit/models/field_columns.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {
namespace {

/// The titles, units and help are the report's. The cells add colours, bars and margins.
const FieldColumns<const HotFunction*>& functionFields()
{
    static const FieldColumns<const HotFunction*> columns(
        stallFields(),
        {{"short_name"}, {"time_ns", 80}, {"share", 120}, {"stalls", 130}, {"samples", 86}, {"not_issued", 96}});
    return columns;
}

/// The two columns that name a place, and what both rankings of places end with.
std::vector<TableColumn> placeColumns(const FieldColumns<HotPlace>& place)
{
    std::vector<TableColumn> columns = place.columns();
    columns.back().code = true;
    const FieldColumns<HotPlace> rest(instructionFields(),
                                      {{"short_name", 132}, {"time_ns", 76}, {"kernel_share", 104}, {"stalls", 84}});
    std::ranges::copy(rest.columns(), std::back_inserter(columns));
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
    return functionFields().columns();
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
        TableCell cell = functionFields().cell(*run, &function, column);
        cell.muted = stalls.samples < enoughSamples;
        if (cell.muted)
            cell.toolTip = "Too few samples to rely on";
        return cell;
    };
}

std::vector<TableColumn> lineColumns()
{
    return placeColumns({lineFields(), {{"place", 132}, {"source"}}});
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
    std::vector<TableColumn> columns = placeColumns({instructionFields(), {{"pc_offset", 76}, {"sass"}}});
    columns.front().code = true;
    return columns;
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
