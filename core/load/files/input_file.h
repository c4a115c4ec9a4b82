#pragma once

#include "core/base/system/file.h"

#include <memory>

namespace wg {

/// A regular file to read: one that the user named, or one that came out of a folder, a pipe or an archive.
struct InputFile {
    std::string path;
    std::string name = path;                          ///< For messages: "standard input", "job.tar.gz/rank0.json".
    std::shared_ptr<const TemporaryFolder> temporary; ///< Holds the file, if Warpglass made it.
    std::string problem;                              ///< If set, why there is nothing to read.
};

} // namespace wg
