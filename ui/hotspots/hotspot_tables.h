#pragma once

#include "core/analysis/hotspots/hot_places.h"
#include "ui/kit/models/table_model.h"

// The columns and cells of the three rankings. Each cell function owns what it reads.

namespace wg::ui {

using HotspotsPtr = std::shared_ptr<const Hotspots>;
using PlacesPtr = std::shared_ptr<const std::vector<HotPlace>>;

std::vector<TableColumn> functionColumns();
TableModel::CellFunction functionCells(const RunPtr& run, const HotspotsPtr& hotspots);

std::vector<TableColumn> lineColumns();
TableModel::CellFunction lineCells(const RunPtr& run, const PlacesPtr& places, Side side);

std::vector<TableColumn> instructionColumns();
TableModel::CellFunction instructionCells(const RunPtr& run, const PlacesPtr& places, Side side);

} // namespace wg::ui
