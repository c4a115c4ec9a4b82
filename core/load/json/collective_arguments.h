#pragma once

#include "core/load/json/json_parser.h"
#include "core/load/trace/trace.h"

namespace wg {

/// What PyTorch says of the collective that a kernel runs, as the id of its arguments. 0 for any other kernel.
std::uint32_t collectiveArguments(const JsonEvent& kernel, Trace& trace);

} // namespace wg
