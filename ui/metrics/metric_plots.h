#pragma once

#include "core/analysis/counters/kernel_limits.h"
#include "ui/kit/charts/plot.h"

namespace wg::ui {

class Document;

/// A click on a kernel's dot selects it in the document.
Plot rooflinePlot(const Run& run, const Roofline& roofline, KernelId marked, Document& document);

/// Any dots under the roofs, of which the one at `main` is drawn strongest and labelled first.
Plot underRoofs(const Roofline& roofline, std::vector<Plot::Dot> dots, std::size_t main);

/// `series` has at least one point.
Plot seriesPlot(const MetricSeries& series, const std::string& unit, const QColor& color);

} // namespace wg::ui
