#pragma once

#include "core/compare/comparison.h"

// A comparison in words, the same in the window and in every report.

namespace wg {

/// A ratio as "+4.9%" or "−12.0%"; from threefold up, as "×3.25".
std::string formatRatio(double ratio);

/// "+1.8% to +8.1%".
std::string formatInterval(const Interval& interval);

/// "+12.3 µs".
std::string formatDurationChange(double ns);

/// "Slower by 4.9%", "3.25 times as fast", "Same", "Inconclusive".
std::string headline(const Comparison& comparison);

/// The figures behind the headline; for an inconclusive one, also what would settle it.
std::string headlineEvidence(const Comparison& comparison);

/// Which parts of the runs were compared.
std::string describeBasis(const Comparison& comparison);

/// "1 slower, 23 same, 1 added".
std::string countVerdicts(const Comparison& comparison);

/// "a step" or "the run": what the split and the times gained or lost are of.
const char* periodName(const Comparison& comparison);

/// The short name, or "old → new" where the two differ; with the shape, where other rows share it.
std::string labelOf(const ComparedKernel& kernel);

} // namespace wg
