#pragma once

#include "core/load/input.h"

namespace wg {

struct JobFile {
    std::string path;
    std::unique_ptr<Input> input;
};

/// Several files as one run, from the earliest start to the latest end. Records hold wall-clock times, so they need no
/// change: only their sources are numbered anew. The run is complete if every file is.
std::unique_ptr<Input> joinFiles(std::vector<JobFile> files);

} // namespace wg
