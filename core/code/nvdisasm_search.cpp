#include "core/code/nvdisasm_search.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace wg {

std::optional<std::string> findNvdisasm()
{
    if (const std::string chosen = environmentValue("WARPGLASS_NVDISASM"); !chosen.empty())
        return findProgram(chosen);
    if (auto onPath = findProgram("nvdisasm"))
        return onPath;

    std::vector<std::string> folders{escapePattern(libraryFolder()) + "/nvidia/cu13/bin"};
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
        if (const std::string prefix = environmentValue(variable); !prefix.empty())
            folders.push_back(escapePattern(prefix) + "/bin");
    }
    folders.emplace_back("/usr/local/cuda*/bin");
    std::vector<std::string> binFolders = split(environmentValue("PATH"), ':');
    binFolders.push_back(environmentValue("HOME") + "/.local/bin");
    std::vector<std::string> environments;
    if (const std::string own = ownPackagesFolder(); !own.empty())
        environments.push_back(escapePattern(own));
    for (const std::string& bin : binFolders) {
        if (bin.starts_with('/'))
            environments.push_back(escapePattern(parentFolder(bin)) + "/lib/python3*/*-packages");
    }
    for (const std::string& packages : environments) {
        folders.push_back(packages + "/nvidia/cu13/bin");
        folders.push_back(packages + "/triton/backends/nvidia/bin");
    }
    for (const std::string& folder : folders) {
        if (const auto found = matchPaths(folder + "/nvdisasm"); !found.empty())
            return found.back();
    }
    return std::nullopt;
}

} // namespace wg
