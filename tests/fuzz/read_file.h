#pragma once

#include "core/store/run.h"

namespace wg::fuzz {

/// A file in a folder that lasts as long as the process.
std::string scratchFile(std::string_view name, std::string_view content = {});

/// Opens a recording or a trace, and does with it all that the command line and the window do. Null if it is refused.
RunPtr readEverything(std::string_view file);

} // namespace wg::fuzz
