#pragma once

#include "core/base/result.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wg {

/// Owns a file descriptor.
class UniqueFd {
public:
    UniqueFd() = default;
    explicit UniqueFd(int fd) : m_fd(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : m_fd(other.release()) {}
    UniqueFd& operator=(UniqueFd&& other) noexcept
    {
        std::swap(m_fd, other.m_fd);
        return *this;
    }
    ~UniqueFd();

    int get() const { return m_fd; }
    int release() { return std::exchange(m_fd, -1); }
    explicit operator bool() const { return m_fd >= 0; }

private:
    int m_fd = -1;
};

/// A new folder that only its owner can enter. It is removed, with all it holds, on destruction.
class TemporaryFolder {
public:
    static Result<TemporaryFolder> create();
    TemporaryFolder(TemporaryFolder&& other) noexcept : m_path(std::exchange(other.m_path, {})) {}
    TemporaryFolder& operator=(TemporaryFolder&&) = delete;
    ~TemporaryFolder();

    const std::string& path() const { return m_path; }
    std::string file(std::string_view name) const { return m_path + '/' + std::string(name); }

private:
    explicit TemporaryFolder(std::string path) : m_path(std::move(path)) {}
    std::string m_path;
};

/// Reads a regular file of at most `maxBytes`.
Result<std::string> readFile(const std::string& path, std::size_t maxBytes = std::size_t{1} << 30);

/// Writes a file that only its owner can read, whole or not at all. An existing file is replaced.
Status writeFile(const std::string& path, std::string_view content);

Status writeAll(int fd, std::string_view bytes);

bool fileExists(const std::string& path);

/// The existing paths that match a shell pattern, sorted.
std::vector<std::string> matchPaths(const std::string& pattern);

/// Makes `path` match only itself inside a shell pattern.
std::string escapePattern(std::string_view path);

std::string_view fileName(std::string_view path);

/// `path` without its last part; "." if it has only one.
std::string parentFolder(std::string_view path);

/// The absolute path with links resolved, or `path` itself if it does not exist.
std::string realPath(const std::string& path);

} // namespace wg
