#pragma once

#include "core/format/run_records.h"

namespace wg {

/// As the launcher of a job set it, or -1.
std::int32_t rankFromEnvironment();

ProcessRecord describeThisProcess(std::uint32_t cuptiVersion, bool hasDependencies);

/// "main", or what the program has named this thread of its own. Empty once it has ended.
std::string threadName(std::uint32_t thread);

inline bool isAutogradThread(std::string_view name)
{
    return name.starts_with("pt_autograd");
}

} // namespace wg
