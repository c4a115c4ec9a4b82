#pragma once

#include "core/analysis/time/step_times.h"
#include "core/model/critical_path.h"
#include "core/tables/report_context.h"

namespace wg {

Table stepsTable(ReportContext& context);
Table stepLevelsTable(ReportContext& context);
Table stepListTable(ReportContext& context);
Table whatIfTable(ReportContext& context);

const Fields<PathItem>& criticalPathFields();
Table criticalPathTable(ReportContext& context);

const Fields<StepDifference>& stepDifferenceFields();

/// "100 steps, 2 of them warm-up; 8 in 10 took 18.4 ms to 24.9 ms", as recorded.
std::string describeSpread(const Steps& steps);

/// "A step would take 9.50 ms, not 10.0 ms: 5.00% less.", and why if that is much less than what was made faster.
std::string describePrediction(const Model& model, const Prediction& prediction);

} // namespace wg
