#pragma once

#include "core/format/run_records.h"

#include <span>

namespace wg {

/// Which processes a file holds, and when they ran.
struct FileContents {
    RunStartRecord start;
    TimeNs endNs = 0; ///< The start, if the run has no end.
    std::vector<ProcessRecord> processes;
    bool isWhole = false;
    bool isDigest = false;
    bool isTrace = false;
};

/// Takes a read for each of the file's chunks, and unpacks only a few.
FileContents contentsOfRecording(const std::string& path);

struct DuplicateFile {
    std::size_t file = 0;
    std::size_t original = 0; ///< The one that is kept in its place.
    std::int32_t rank = -1;
};

/// The files to leave out so that no process counts twice: copies, conversions, and digests beside their recordings.
/// Two files of one process at different times, as torch.profiler's schedule writes them, are no duplicates.
std::vector<DuplicateFile> findDuplicates(std::span<const FileContents> files);

} // namespace wg
