#pragma once

#include "core/base/result.h"

#include <cstdint>
#include <memory>
#include <span>

struct gzFile_s; // NOLINT(readability-identifier-naming): zlib's name

namespace wg {

/// The bytes of a regular file, without gzip and without a UTF-8 byte-order mark.
class TextStream {
public:
    static Result<TextStream> open(const std::string& path);

    /// Fills `buffer`, unless the file ends or is damaged first. The first call takes at least 4 bytes.
    std::size_t read(std::span<char> buffer);

    bool isCompressed() const;
    double fractionRead() const;

    /// Why reading stopped early; empty if it did not.
    std::string damage() const;

private:
    TextStream() = default;

    std::shared_ptr<gzFile_s> m_file;
    std::uint64_t m_fileBytes = 0;
    bool m_atStart = true;
};

} // namespace wg
