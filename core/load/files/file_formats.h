#pragma once

#include "core/load/files/input_file.h"

#include <cstdint>

namespace wg {

enum class FileFormat : std::uint8_t {
    Other, ///< A recording, or a file of which nothing is known. The reader of recordings tells which.
    Json,
    Sqlite,
    NsightReport,
    Tar,
    Zip,
};

/// Whether another program must first turn such a file into files that Warpglass reads.
inline bool isContainer(FileFormat format)
{
    return format == FileFormat::NsightReport || format == FileFormat::Tar || format == FileFormat::Zip;
}

/// By the file's first bytes. A format that is known and cannot be read is an error that names it.
Result<FileFormat> formatOf(const InputFile& file);

/// Whether a file of this name, found in a folder or an archive, is meant to be a recording or a trace.
bool hasTraceName(std::string_view path);

/// Whether it is JSON that does not begin as traces do, such as a model's config.json.
bool isUnrelatedJson(const std::string& path);

} // namespace wg
