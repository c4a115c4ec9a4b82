#pragma once

#include "core/store/run.h"

namespace wg {

/// A copy of a finished run in which all times of each host are earlier by that host's offset. Ids keep their meaning.
std::shared_ptr<Run> withClocksShifted(const Run& run, const std::map<std::string, DurationNs>& offsetsByHost);

} // namespace wg
