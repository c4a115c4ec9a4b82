#pragma once

#include "core/store/run.h"

namespace wg {

/// A finished job from several hosts, with all times on the clock of one of them, and a notice that says so. An offset
/// is the median of how much later a host ends the collectives that all ranks end together. Any other run is unchanged.
RunPtr withClocksAligned(RunPtr run);

} // namespace wg
