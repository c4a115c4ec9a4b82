#pragma once

#include "core/base/result.h"

#include <functional>

namespace wg {

/// The far end of `record --ssh`: takes a request on standard input, records it, and streams the recording and the
/// program's output to standard output. If the connection is lost, the program runs on.
Status serveRecording(const std::function<void(const std::string&)>& say);

} // namespace wg
