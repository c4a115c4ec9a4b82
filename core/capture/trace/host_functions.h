#pragma once

#include "core/capture/context/collect_context.h"

// CUPTI does not time the functions that a program puts on a stream with cuLaunchHostFunc or cuStreamAddCallback. So
// the call's function pointer is replaced by one of ours, which reads the clock and calls the original with the same
// arguments. Nothing else is changed, so the program behaves the same even if a driver ignores the replacement.
// Functions in graphs are left alone, and so are those after the first 16 distinct ones.

namespace wg {

void timeHostFunctions(CollectContext& context);

/// Writes the functions that have returned since the last call, as calls of kind HostFunction.
void writeHostFunctions(CollectContext& context);

} // namespace wg
