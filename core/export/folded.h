#pragma once

#include "core/analysis/stacks/flame.h"

namespace wg {

/// The format of flamegraph.pl, speedscope and Inferno: a line for each path, such as "main;step;saxpy 1200", with
/// nanoseconds of GPU time. It has no escapes, so a semicolon in a name becomes a comma.
std::string foldedText(const Flame& flame);

} // namespace wg
