#pragma once

#include "core/load/input.h"

namespace wg {

struct JobFile {
    std::string name;
    std::unique_ptr<Input> input;
    std::string problem; ///< Why there is no input.
};

/// Several files as one run, from the earliest start to the latest end. Records hold wall-clock times, so they need no
/// change: only their sources are numbered anew. The run is complete if every file is. A file that cannot
/// be read, or that holds a process which another holds too, is left out with a notice.
std::unique_ptr<Input> joinFiles(std::vector<JobFile> files);

} // namespace wg
