#pragma once

#include "core/format/run_records.h"

namespace wg {

ProcessRecord describeThisProcess(std::uint32_t cuptiVersion, bool hasDependencies);

} // namespace wg
