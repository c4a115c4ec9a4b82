#pragma once

#include "core/base/result.h"
#include "core/format/capture_settings.h"

namespace wg {

/// Chooses the CUPTI library for this process:
///  1. the user's choice, a file or a folder;
///  2. one that is already loaded, as PyTorch's is, since two copies must not both be active;
///  3. one in the Python environment in use, which a later `import torch` would want;
///  4. one in a CUDA Toolkit, on the library path, or fetched by our set-up.
/// Within 3 and 4 the driver's own major version comes first, a later major version is never taken, and one that can
/// do everything on this driver comes before one that cannot.
Result<std::string> findCupti(const CaptureSettings& settings);

} // namespace wg
