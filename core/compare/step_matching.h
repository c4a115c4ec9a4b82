#pragma once

#include "core/compare/both_sides.h"
#include "core/model/model.h"

namespace wg {

/// The model of each recording, all with their steps at the same level: layers are never held against whole steps.
struct StepMatching {
    BothSides<std::vector<const Model*>> models; ///< Empty if there is no such level.
    std::optional<NoticeRecord> notice;          ///< Why not, if some recording has steps.

    bool found() const { return !models.base.empty(); }
};

/// A chosen level is the first base recording's. Fails if a recording lacks what is chosen.
Result<StepMatching> matchSteps(const BothSides<Recordings>& runs, const StepChoice& choice);

} // namespace wg
