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
    Finding finding; ///< The base's if it is resolved, otherwise the new run's.
};

/// The advice on each side's first recording, matched by rule and kernel, in the order of FindingStatus. Both are
/// judged on only the data that both have, so leaving a collector out resolves nothing.
std::vector<FindingChange> findingChanges(const Comparison& comparison, const std::atomic<bool>* cancelled = nullptr);

} // namespace wg
