#pragma once

#include "core/load/run_loader.h"

namespace wg::cli {

/// loadRun(), with its progress on standard error if that is a terminal and the reading takes a while.
Result<RunPtr> openRun(const std::vector<std::string>& files, const LoadOptions& options = {});

} // namespace wg::cli
