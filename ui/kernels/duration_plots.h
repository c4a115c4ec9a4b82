#pragma once

#include "core/analysis/kernels/launch_durations.h"
#include "core/analysis/time/busy_slices.h"
#include "ui/kit/charts/plot.h"

namespace wg::ui {

class Document;

// Each takes data that is not empty. Dragging across a plot over time selects that range in the document.

Plot histogramPlot(const LaunchDurations& durations, const QColor& color);
Plot overTimePlot(const LaunchDurations& durations, const QColor& color, Document& document);
Plot activityPlot(const std::vector<BusySlice>& slices, Document& document);

} // namespace wg::ui
