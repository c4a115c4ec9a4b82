#pragma once

#include "core/format/capture_settings.h"
#include "core/format/run_records.h"

namespace wg {

/// The first record of a run on this machine.
RunStartRecord describeRun(const std::vector<std::string>& command, const CaptureSettings& settings);

} // namespace wg
