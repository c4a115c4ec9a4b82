#include "core/capture/context/process_description.h"

#include "core/base/system/file.h"
#include "core/base/system/process.h"
#include "core/base/system/shared_library.h"
#include "core/base/text.h"

#include <cerrno>
#include <charconv>
#include <unistd.h>

namespace wg {
namespace {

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

std::int32_t rankFromEnvironment()
{
    for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
        const std::string text = environmentValue(variable);
        std::int32_t rank = -1;
        const char* end = text.data() + text.size();
        if (std::from_chars(text.data(), end, rank).ptr == end && rank >= 0) // RANK may mean something else.
            return rank;
    }
    return -1;
}

ProcessRecord describeThisProcess(std::uint32_t cuptiVersion, bool hasDependencies)
{
    return {.pid = static_cast<std::uint32_t>(getpid()),
            .parentPid = static_cast<std::uint32_t>(getppid()),
            .name = program_invocation_short_name,
            .rank = rankFromEnvironment(),
            .framework = loadedFramework(),
            .cuptiVersion = cuptiVersion,
            .hasDependencies = hasDependencies};
}

std::string threadName(std::uint32_t thread)
{
    if (thread == static_cast<std::uint32_t>(getpid()))
        return "main";
    const auto name = readFile("/proc/self/task/" + std::to_string(thread) + "/comm");
    return name ? std::string(trim(*name)) : "";
}

} // namespace wg
