#pragma once

#include "core/capture/cupti/cupti_api.h"
#include "core/format/code_records.h"

#include <map>

namespace wg {

/// Counts what each instruction of one launch does, by CUPTI's SASS metrics. CUPTI patches the kernel, which runs once.
///
/// The context must be idle at each call, and the trace serial: beside the usual trace every count is 0. A graph that
/// is launched in between does not run.
namespace instruction_counter {

/// By the symbol of the kernel, and of each device function that it called. Only the lists are filled in.
using Counts = std::map<std::string, InstructionCountsRecord>;

Status begin(const Cupti& cupti, CUcontext context, std::uint32_t device);
Result<Counts> end(const Cupti& cupti, CUcontext context, std::uint32_t device);

/// Call it before a context ends, or before we stop watching for that. Otherwise CUPTI crashes the program at its exit.
void unconfigure(const Cupti& cupti);

} // namespace instruction_counter
} // namespace wg
