#include "core/base/system/file.h"

#include "core/base/system/process.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace wg {

UniqueFd::~UniqueFd()
{
    if (m_fd >= 0)
        close(m_fd);
}

Result<TemporaryFolder> TemporaryFolder::create()
{
    // The folder holds a Unix socket, whose path is limited to 107 bytes.
    constexpr std::size_t longestParent = 70;
    for (const std::string& parent : {environmentValue("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
        if (!parent.starts_with('/') || parent.size() > longestParent)
            continue;
        std::string path = parent + "/warpglass-XXXXXX";
        if (mkdtemp(path.data()))
            return TemporaryFolder(path);
    }
    return systemError("cannot create a temporary folder (set TMPDIR to a writable one)");
}

TemporaryFolder::~TemporaryFolder()
{
    std::error_code ignored;
    if (!m_path.empty())
        std::filesystem::remove_all(m_path, ignored);
}

Result<std::string> readFile(const std::string& path, std::size_t maxBytes)
{
    // O_NONBLOCK keeps open() from waiting on a FIFO, which is then refused.
    const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!fd || fstat(fd.get(), &status) != 0)
        return systemError("cannot read " + path);
    if (!S_ISREG(status.st_mode))
        return Error{path + " is not a regular file"};

    const Error tooLarge{path + " is larger than " + std::to_string(maxBytes) + " bytes"};
    if (static_cast<std::size_t>(status.st_size) > maxBytes)
        return tooLarge;
    std::string content;
    content.reserve(static_cast<std::size_t>(status.st_size));
    std::array<char, 16384> buffer{};
    while (content.size() <= maxBytes) { // Files in /proc have no size, so read to the end.
        const ssize_t count = read(fd.get(), buffer.data(), buffer.size());
        if (count == 0)
            return content;
        if (count > 0)
            content.append(buffer.data(), static_cast<std::size_t>(count));
        else if (errno != EINTR)
            return systemError("cannot read " + path);
    }
    return tooLarge;
}

Status writeFile(const std::string& path, std::string_view content)
{
    // Writing past `ulimit -f` raises a signal, which would end a program that is being profiled.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && content.size() > limit.rlim_cur) {
        errno = EFBIG;
        return systemError("cannot write " + path);
    }
    std::string partial = path + ".XXXXXX";
    const UniqueFd fd(mkostemp(partial.data(), O_CLOEXEC));
    if (!fd)
        return systemError("cannot write " + path);
    if (writeAll(fd.get(), content) && std::rename(partial.c_str(), path.c_str()) == 0)
        return {};
    Error error = systemError("cannot write " + path);
    unlink(partial.c_str());
    return error;
}

Status writeAll(int fd, std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t count = write(fd, bytes.data(), bytes.size());
        if (count >= 0)
            bytes.remove_prefix(static_cast<std::size_t>(count));
        else if (errno != EINTR)
            return systemError("write failed");
    }
    return {};
}

bool fileExists(const std::string& path)
{
    return access(path.c_str(), F_OK) == 0;
}

std::vector<std::string> matchPaths(const std::string& pattern)
{
    glob_t matches{};
    std::vector<std::string> paths;
    if (glob(pattern.c_str(), 0, nullptr, &matches) == 0)
        paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
    return paths;
}

std::string escapePattern(std::string_view path)
{
    std::string escaped;
    for (const char c : path) {
        if (c == '*' || c == '?' || c == '[' || c == '\\')
            escaped += '\\';
        escaped += c;
    }
    return escaped;
}

std::string_view fileName(std::string_view path)
{
    return path.substr(path.rfind('/') + 1);
}

std::string parentFolder(std::string_view path)
{
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos)
        return ".";
    return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string realPath(const std::string& path)
{
    std::array<char, PATH_MAX> resolved{};
    return realpath(path.c_str(), resolved.data()) ? resolved.data() : path;
}

} // namespace wg
