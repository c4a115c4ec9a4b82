#include "core/load/json/text_stream.h"

#include "core/base/system/file.h"

#include <algorithm>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

namespace wg {

Result<TextStream> TextStream::open(const std::string& path)
{
    // Opening a pipe would wake its writer.
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return Error{"is not a file"};
    UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    gzFile opened = file ? gzdopen(file.get(), "rb") : nullptr;
    if (!opened)
        return systemError("cannot be opened");
    file.release();
    gzbuffer(opened, 1U << 15);
    TextStream stream;
    stream.m_file = {opened, gzclose};
    stream.m_fileBytes = static_cast<std::uint64_t>(status.st_size);
    return stream;
}

std::size_t TextStream::read(std::span<char> buffer)
{
    const auto fill = [this](std::span<char> part) {
        return static_cast<std::size_t>(
            std::max(gzread(m_file.get(), part.data(), static_cast<unsigned>(part.size())), 0));
    };
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    std::size_t count = 0;
    if (std::exchange(m_atStart, false)) {
        count = fill(buffer.first(mark.size()));
        if (std::string_view(buffer.data(), count) == mark)
            count = 0;
    }
    return count + fill(buffer.subspan(count));
}

bool TextStream::isCompressed() const
{
    return gzdirect(m_file.get()) == 0;
}

double TextStream::fractionRead() const
{
    return static_cast<double>(gzoffset(m_file.get())) / static_cast<double>(std::max<std::uint64_t>(m_fileBytes, 1));
}

std::string TextStream::damage() const
{
    int code = Z_OK;
    gzerror(m_file.get(), &code);
    if (code == Z_OK)
        return {};
    if (code == Z_ERRNO)
        return "the file could not be read to its end";
    return code == Z_BUF_ERROR ? "the gzip data is cut short" : "the gzip data is damaged";
}

} // namespace wg
