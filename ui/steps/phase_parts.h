#pragma once

#include "core/analysis/time/step_times.h"
#include "ui/kit/widgets/stacked_bar.h"

namespace wg::ui {

QColor phaseColor(Phase phase);

/// One step's phases, for a StackedBar.
std::vector<StackedBar::Part> phaseParts(const StepSplits& splits, const StepSplit& step);

} // namespace wg::ui
