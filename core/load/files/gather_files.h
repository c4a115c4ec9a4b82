#pragma once

#include "core/load/files/input_file.h"

#include <stop_token>

namespace wg {

/// The regular files behind what the user named. A folder or an archive gives the recordings and traces in it. Standard
/// input ("-") and pipes are copied, and Nsight Systems reports exported, to temporary files. A path that does not
/// exist is an error; any other failure is the `problem` of a file.
Result<std::vector<InputFile>> gatherFiles(const std::vector<std::string>& paths, const std::stop_token& stop = {});

/// Whether gatherFiles() has more to do than to hand the paths back, which can take minutes.
bool needsGathering(const std::vector<std::string>& paths);

} // namespace wg
