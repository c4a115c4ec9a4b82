#pragma once

#include "core/model/coverage.h"

#include <functional>

namespace wg {

using Ranks = std::vector<std::shared_ptr<const RankDigest>>;
using IsCancelled = std::function<bool()>;

/// The lanes of each process, by ProcessId.
const std::vector<std::vector<const Lane*>>& lanesByProcess(const Run& run);

/// The ranks that have work in `range`, by rank number, with the exchanges that lie wholly in it. A stored digest is
/// always whole. It reads every GPU event in the range, and returns nothing once `cancelled` says so.
Ranks readRanks(const Run& run, TimeRange range = TimeRange::all(), const IsCancelled& cancelled = {});

} // namespace wg
