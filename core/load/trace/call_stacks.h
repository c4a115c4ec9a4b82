#pragma once

#include "core/load/trace/trace.h"

namespace wg {

/// Gives every CUDA call, the work that it launched, and every tensor the stack of Python calls, modules and operators
/// around it, as the `operators` collector does. A backward node continues the stack of its forward operator. PyTorch
/// before 1.12 has no events for Python calls, but can give each operator its Python stack as text. Call it once the
/// events are sorted.
void attachCallStacks(Trace& trace);

} // namespace wg
