#include "core/capture/cupti/cupti_search.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/system/process.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"
#include "core/capture/cupti/cupti_version.h"
#include "core/format/names/cupti_release.h"

#include <algorithm>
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
    if (const std::string own = ownPackagesFolder(); !own.empty())
        addSitePackages(folders, escapePattern(own));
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

/// 0 if it can do everything on this driver.
int shortcomingOf(const std::string& path, std::uint32_t driverVersion)
{
    const CuptiVersion cupti = CuptiVersion::ofFile(path);
    if (!cupti.canSampleWhileTracing())
        return 2;
    return (driverVersion == 0 ? cupti.needsDriver() : cupti.isNewerThanDriver(driverVersion)) ? 1 : 0;
}

std::optional<std::string> bestIn(const Patterns& folders, std::uint32_t driverVersion)
{
    for (const std::uint32_t major : supportedMajors) {
        if (driverVersion != 0 && major > driverVersion / 1000)
            continue;
        std::optional<std::pair<int, std::string>> best;
        for (const std::string& folder : folders) {
            std::vector<std::string> found = matchPaths(folder + "/libcupti.so." + std::to_string(major));
            std::ranges::reverse(found);
            for (const std::string& path : found) {
                const int shortcoming = shortcomingOf(path, driverVersion);
                if (shortcoming == 0)
                    return path;
                if (!best || shortcoming < best->first)
                    best = {shortcoming, path};
            }
        }
        if (best)
            return best->second;
    }
    return std::nullopt;
}

} // namespace

Result<std::string> findCupti(const CaptureSettings& settings)
{
    if (const std::string& chosen = settings.cuptiPath; !chosen.empty()) {
        if (!fileExists(chosen))
            return Error{"--cupti: " + chosen + " does not exist"};
        if (!fileExists(chosen + "/."))
            return chosen;
        Patterns folders{escapePattern(chosen)};
        addPrefix(folders, escapePattern(chosen));
        addSitePackages(folders, escapePattern(chosen));
        if (auto found = bestIn(folders, settings.driverVersion))
            return *found;
        return Error{"--cupti: " + chosen + " holds no libcupti.so.12 or .13 that this driver can run"};
    }

    const std::vector<std::string> loaded = loadedLibraries();
    for (const std::string& library : loaded) {
        if (fileName(library).starts_with("libcupti.so") || fileName(library).starts_with("libcupti-"))
            return library;
    }
    for (const Patterns& folders : {pythonFolders(loaded), installedFolders(settings.libraryFolder)}) {
        if (auto found = bestIn(folders, settings.driverVersion))
            return *found;
    }
    return Error{"CUPTI was not found. " + cuptiRemedy(settings.driverVersion / 1000)};
}

} // namespace wg
