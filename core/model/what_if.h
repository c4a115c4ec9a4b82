#pragma once

#include "core/model/model.h"

namespace wg {

/// The kernels, copies, collectives, host functions and ranges whose name matches run `factor` times as fast. A range
/// stands for the host's time in it and for the work that it launches.
struct SpeedUp {
    std::string pattern; ///< A NamePattern.
    double factor = 1;   ///< Below 1 is slower.

    bool operator==(const SpeedUp&) const = default;
};

/// Reads "PATTERN=FACTOR".
Result<SpeedUp> parseSpeedUp(std::string_view text);

/// For one step, or without steps for all GPU work. Neither time has the profiler's cost.
struct Prediction {
    double stepNs = 0;
    double predictedStepNs = 0;
    double matchedNs = 0; ///< The time of what matched, whether it is on the critical path or not.
    Edit edit;            ///< It refers to the run.
};

/// Fails if a pattern matches nothing in the run.
Result<Prediction> predict(const Model& model, std::span<const SpeedUp> speedUps);

} // namespace wg
