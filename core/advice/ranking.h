#pragma once

#include "core/advice/evidence.h"

namespace wg {

/// Works out each proposal's saving and its range. Each fix is replayed alone, and then in that order on top of those
/// before it, so that the savings can be added. The largest comes first.
std::vector<Finding> rank(const Evidence& evidence, std::vector<Proposal> proposals);

/// A finding is folded away under this share of the run after its start-up.
constexpr double minorShare = 0.01;

} // namespace wg
