#pragma once

#include "app/cli/commands.h"
#include "core/format/capture_settings.h"

namespace wg::cli {

/// Refuses options that contradict each other or would do nothing.
Result<CaptureSettings> settingsFrom(const RecordArguments& arguments);

} // namespace wg::cli
