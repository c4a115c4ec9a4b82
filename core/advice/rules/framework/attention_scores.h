#pragma once

#include "core/advice/step_launches.h"

namespace wg {

/// Attention that is written out: a batched product makes a matrix of scores, and a softmax reads it.
class AttentionScores {
public:
    explicit AttentionScores(const StepLaunches& launches);

    /// Whether a launch makes or reads such a matrix, or its gradient.
    bool isTouchedBy(const LaunchSite& site) const;

    /// The softmax with the most time; null if there is no such attention.
    const LaunchSite* softmax() const { return m_softmax; }

private:
    std::vector<std::array<double, 3>> m_sizes; ///< Batch times heads, queries and keys.
    const LaunchSite* m_softmax = nullptr;
};

} // namespace wg
