#include "core/collect/process_description.h"

#include "core/base/file.h"
#include "core/base/process.h"
#include "core/base/shared_library.h"
#include "core/base/text.h"

#include <cerrno>
#include <cstdlib>
#include <unistd.h>

namespace wg {
namespace {

std::int32_t rankFromEnvironment()
{
    for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
        if (const std::string rank = environmentValue(variable); !rank.empty())
            return static_cast<std::int32_t>(std::strtol(rank.c_str(), nullptr, 10));
    }
    return -1;
}

std::string loadedFramework()
{
    std::string framework;
    for (const std::string& library : loadedLibraries()) {
        if (fileName(library).starts_with("libtorch"))
            return "pytorch";
        if (contains(library, "/jaxlib/"))
            framework = "jax";
    }
    return framework;
}

} // namespace

ProcessRecord describeThisProcess(std::uint32_t cuptiVersion)
{
    return {.pid = static_cast<std::uint32_t>(getpid()),
            .parentPid = static_cast<std::uint32_t>(getppid()),
            .name = program_invocation_short_name,
            .rank = rankFromEnvironment(),
            .framework = loadedFramework(),
            .cuptiVersion = cuptiVersion};
}

} // namespace wg
