#pragma once

#include "core/tables/fields.h"
#include "core/tables/report.h"

namespace wg {

struct Advice;
struct RankTable;
struct SampledFunctions;

/// What a section is made from. Results that several sections need are computed once, by the first that asks.
struct ReportContext {
    const Run& run;
    const Model& model;
    ReportOptions options; ///< Its `top` is that of the section being made.

    const Advice& advice();
    const RankTable& ranks();
    SampledFunctions& samples();

    /// Those that match `options.kernel`.
    std::vector<KernelId> chosenKernels();

    std::shared_ptr<const Advice> knownAdvice;
    std::shared_ptr<const RankTable> knownRanks;
    std::shared_ptr<SampledFunctions> knownSamples;
};

} // namespace wg
