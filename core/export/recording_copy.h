#pragma once

#include "core/base/result.h"
#include "core/format/chunk.h"
#include "core/format/run_records.h"

#include <vector>

namespace wg {

enum class Stripping : std::uint8_t {
    None,
    All,         ///< No source, cubin, folder, host name or GPU UUID is left.
    KeepOwnCode, ///< Likewise, but the user's own sources and their cubins stay, under relative names.
};

struct CopyOutcome {
    bool complete = false; ///< Otherwise the original is cut or damaged, and so is the copy.
    std::size_t cubins = 0;
    std::size_t sourceFiles = 0;
    std::vector<NoticeRecord> fileNotices; ///< About files that were left out.
};

/// Copies a recording a chunk at a time, so its size does not matter; traces and jobs become one. When stripping,
/// chunks of a type that this release does not know are left out, since they could hold anything.
Result<CopyOutcome> copyRecording(const std::vector<std::string>& paths, ChunkSink& out, Stripping stripping);

} // namespace wg
