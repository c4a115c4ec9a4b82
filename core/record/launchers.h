#pragma once

#include "core/base/result.h"

#include <vector>

// Injection travels in environment variables, and some commands do not pass those on to the real program.

namespace wg {

/// Refuses a command that is sure to run its work out of our reach, such as `docker run`, and says what to do instead.
Status checkInjectionReaches(const std::vector<std::string>& command);

/// For a run that showed no CUDA: a sentence on how this command may have hidden it, or "".
std::string environmentLossHint(const std::vector<std::string>& command);

} // namespace wg
