#pragma once

#include "core/compare/explanation.h"
#include "core/compare/finding_changes.h"
#include "core/compare/memory_changes.h"
#include "core/compare/operator_changes.h"

namespace wg {

/// All that `warpglass compare` prints. The comparison must outlive it.
struct ComparisonReport {
    /// `itsTop` is the most rows to list.
    ComparisonReport(const Comparison& of, std::optional<std::size_t> itsTop);

    const Comparison& comparison;
    std::span<const ComparedKernel> kernels;
    std::vector<KernelExplanation> explanations; ///< One for each of `kernels`.
    std::vector<std::vector<LinePair>> lines;    ///< Likewise. Empty unless both sides have its instruction counts.
    std::vector<FindingChange> findings;
    OperatorChanges operators;
    std::optional<MemoryChanges> memory;
    std::optional<std::size_t> top;
};

std::string writeComparisonText(const ComparisonReport& report);

/// For a comment on a pull request. Names from the recordings cannot become markup.
std::string writeComparisonMarkdown(const ComparisonReport& report);

std::string writeComparisonJson(const ComparisonReport& report);

} // namespace wg
