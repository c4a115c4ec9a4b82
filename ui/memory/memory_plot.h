#pragma once

#include "core/analysis/memory/memory_use.h"
#include "ui/kit/charts/plot.h"

namespace wg::ui {

QString bytesText(std::int64_t bytes);

QColor memoryColor(MemoryCategory category);
QColor unusedMemoryColor();
QColor contextMemoryColor();

/// "Optimiser state".
QString memoryCaption(MemoryCategory category);

/// The highest point of each of a few hundred columns.
std::vector<MemoryPoint> memoryColumns(const MemoryUse& use, TimeRange range);

/// The categories stacked, with lines for what is reserved and for the whole process, and a mark at `chosenNs`.
Plot memoryPlot(const MemoryUse& use, const std::vector<MemoryPoint>& columns, TimeRange range, TimeNs chosenNs);

} // namespace wg::ui
