#pragma once

#include "core/model/coverage.h"

// An autotuner has loops of its own, which can take longer than a short program's.

namespace wg {

/// Whether only XLA's autotuner launches a kernel of this name.
bool isXlaAutotuner(std::string_view name);

bool hasAutotuning(const Run& run);

/// When Triton's or torch.compile's autotuner last timed a kernel. The start of time if the run's stacks show neither,
/// or if the worker does next to nothing afterwards.
TimeNs endOfAutotuning(const Run& run, const Worker& worker);

} // namespace wg
