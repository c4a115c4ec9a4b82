#pragma once

#include "core/base/result.h"
#include "core/store/run.h"

namespace wg {

/// Writes each of a run's ranks as a digest: a recording with no events, and all that the tables of a job need.
/// `recording` is the file that the run came from. It replaces `path`.
Status exportDigest(const Run& run, const std::string& recording, const std::string& path);

} // namespace wg
