#pragma once

#include "core/advice/finding.h"
#include "core/model/model.h"

namespace wg {

/// `memory-growth`, `fragmentation` and `out-of-memory`. Each is made once, for the process and GPU with most memory
/// that has it.
std::vector<Finding> memoryFindings(const Model& model);

} // namespace wg
