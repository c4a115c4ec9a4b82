#include "core/code/source_paths.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace wg {
namespace {

constexpr auto libraryStarts =
    std::to_array<std::string_view>({"/usr/include/", "/usr/lib", "/usr/local/cuda", "/usr/local/include/",
                                     "/usr/local/lib/", "/opt/cuda", "/opt/nvidia/", neutralLibraryFolder});

// nvcc reaches its own headers through "bin/..", wherever the toolkit is.
constexpr auto libraryParts =
    std::to_array<std::string_view>({"/site-packages/", "/dist-packages/", "/bin/../", "-linux/include/",
                                     "/include/c++/", "/include/crt/", "/include/cccl/", "/triton/language/"});

} // namespace

std::string joinSourcePath(std::string_view folder, std::string_view name)
{
    const std::string whole = folder.empty() ? std::string(name) : std::string(folder) + '/' + std::string(name);
    std::vector<std::string> parts = split(whole, '/');
    std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
    return (whole.starts_with('/') ? "/" : "") + join(parts, "/");
}

bool isLibrarySource(std::string_view path)
{
    return std::ranges::any_of(libraryStarts, [&](std::string_view start) { return path.starts_with(start); }) ||
           std::ranges::any_of(libraryParts, [&](std::string_view part) { return contains(path, part); });
}

} // namespace wg
