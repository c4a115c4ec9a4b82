#pragma once

#include "core/load/trace/trace.h"

namespace wg {

/// PyTorch before 1.12 has no events for Python calls, but can give each operator its Python stack as text. This gives
/// every CUDA call, and the work that it launched, that stack and then the operators inside it. The backward pass has
/// only operators. Call it once the events are sorted; without such texts it does nothing.
void attachCallStacks(Trace& trace);

} // namespace wg
