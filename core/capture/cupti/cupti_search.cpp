#include "core/capture/cupti/cupti_search.h"

#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/shared_library.h"
#include "core/base/text.h"

#include <array>

namespace wg {
namespace {

using Patterns = std::vector<std::string>;

constexpr std::array<std::uint32_t, 2> supportedMajors{13, 12};

void addSitePackages(Patterns& folders, const std::string& pattern)
{
    folders.push_back(pattern + "/nvidia/cu13/lib");
    folders.push_back(pattern + "/nvidia/cuda_cupti/lib");
}

void addPrefix(Patterns& folders, const std::string& pattern)
{
    for (const char* below : {"/lib64", "/lib", "/extras/CUPTI/lib64", "/targets/*/lib"})
        folders.push_back(pattern + below);
    addSitePackages(folders, pattern + "/lib/python3*/*-packages");
}

Patterns pythonFolders(const std::vector<std::string>& loaded)
{
    Patterns folders;
    std::string last;
    for (const std::string& library : loaded) {
        constexpr std::string_view marker = "-packages/";
        const std::size_t at = library.find(marker);
        if (at == std::string::npos || (!last.empty() && library.starts_with(last)))
            continue;
        last = library.substr(0, at + marker.size() - 1);
        addSitePackages(folders, escapePattern(last));
    }
    return folders;
}

Patterns installedFolders(const std::string& libraryFolder)
{
    Patterns folders;
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
        if (const std::string prefix = environmentValue(variable); !prefix.empty())
            addPrefix(folders, escapePattern(prefix));
    }
    for (const std::string& folder : split(environmentValue("LD_LIBRARY_PATH"), ':')) {
        if (folder.starts_with('/'))
            folders.push_back(escapePattern(folder));
    }
    for (const std::string& folder : split(environmentValue("PATH"), ':')) {
        if (folder.starts_with('/'))
            addPrefix(folders, escapePattern(parentFolder(folder)));
    }
    addPrefix(folders, "/usr/local/cuda*");
    addPrefix(folders, "/opt/cuda");
    folders.emplace_back("/usr/lib/*-linux-gnu");
    if (!libraryFolder.empty())
        addSitePackages(folders, escapePattern(libraryFolder));
    return folders;
}

std::optional<std::string> bestIn(const Patterns& folders, std::uint32_t driverMajor)
{
    for (const std::uint32_t major : supportedMajors) {
        if (driverMajor != 0 && major > driverMajor)
            continue;
        for (const std::string& folder : folders) {
            if (const auto found = matchPaths(folder + "/libcupti.so." + std::to_string(major)); !found.empty())
                return found.back();
        }
    }
    return std::nullopt;
}

} // namespace

Result<std::string> findCupti(const CaptureSettings& settings)
{
    const std::uint32_t driverMajor = settings.driverVersion / 1000;
    if (const std::string& chosen = settings.cuptiPath; !chosen.empty()) {
        if (!fileExists(chosen))
            return Error{"--cupti: " + chosen + " does not exist"};
        if (!fileExists(chosen + "/."))
            return chosen;
        Patterns folders{escapePattern(chosen)};
        addPrefix(folders, escapePattern(chosen));
        if (auto found = bestIn(folders, driverMajor))
            return *found;
        return Error{"--cupti: " + chosen + " holds no libcupti.so.12 or .13 that this driver can run"};
    }

    const std::vector<std::string> loaded = loadedLibraries();
    for (const std::string& library : loaded) {
        if (fileName(library).starts_with("libcupti.so") || fileName(library).starts_with("libcupti-"))
            return library;
    }
    for (const Patterns& folders : {pythonFolders(loaded), installedFolders(settings.libraryFolder)}) {
        if (auto found = bestIn(folders, driverMajor))
            return *found;
    }
    return Error{std::string("CUPTI was not found. Install it (`pip install ") +
                 (driverMajor == 12 ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti") +
                 "`, or the CUDA Toolkit), or name it with --cupti"};
}

} // namespace wg
