#pragma once

#include "core/advice/finding.h"
#include "core/compare/comparison.h"

#include <atomic>

namespace wg {

enum class FindingStatus : std::uint8_t { New, Resolved, Remains };

/// "new", "resolved" or "remains".
const char* statusName(FindingStatus status);

struct FindingChange {
    FindingStatus status{};
    Finding finding;
    bool isOfNewRun = true; ///< Otherwise only the base's advice has it, and its ids are the base's.

    // For a finding of the base, in a step or without steps in the run: what its fix was to save, and what was saved.
    std::optional<double> predictedNs;
    double lowNs = 0;
    double highNs = 0;
    std::optional<double> measuredNs; ///< Nothing if the runs are not compared by that unit.
};

/// The advice on each side's first recording, matched by rule and kernel, in the order of FindingStatus. Both are
/// judged on only the data that both have, so leaving a collector out resolves nothing. Nor does a finding that is only
/// hidden: what it was about must have become less.
std::vector<FindingChange> findingChanges(const Comparison& comparison, const std::atomic<bool>* cancelled = nullptr);

/// "Predicted 1.2 ms (0.9 to 1.4 ms), measured 1.1 ms"; empty for a new finding.
std::string describeOutcome(const FindingChange& change);

} // namespace wg
