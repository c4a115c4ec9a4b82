#include "core/record/launchers.h"

#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/text.h"

#include <algorithm>

namespace wg {
namespace {

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> choices)
{
    return std::find(choices.begin(), choices.end(), word) != choices.end();
}

} // namespace

Status checkInjectionReaches(const std::vector<std::string>& command)
{
    const auto isEngine = [](const std::string& word) {
        return isOneOf(fileName(word), {"docker", "podman", "nerdctl", "docker-compose", "nvidia-docker", "kubectl"});
    };
    const auto searched = isOneOf(fileName(command.at(0)), {"sudo", "env"}) ? command.end() : command.begin() + 1;
    const auto engine = std::find_if(command.begin(), searched, isEngine);
    const auto startsContainer = [](const std::string& word) { return isOneOf(word, {"run", "exec", "start", "up"}); };
    if (engine == searched || std::none_of(engine, command.end(), startsContainer))
        return {};
    return Error{"cannot inject into a container that " + std::string(fileName(*engine)) +
                 " starts. Record inside the container instead: docker run --gpus all --cap-add=SYS_ADMIN -v " +
                 shellQuote({parentFolder(parentFolder(libraryFolder())) + ":/opt/warpglass"}) +
                 " -v \"$PWD\":/out IMAGE /opt/warpglass/bin/warpglass record -o /out/run.wgp -- PROGRAM"};
}

std::string environmentLossHint(const std::vector<std::string>& command)
{
    const std::string name(fileName(command.at(0)));
    if (isOneOf(name, {"sudo", "su", "doas"}))
        return name + " drops the variables that carry the profiler: put it before `warpglass record`.";
    if (isOneOf(name, {"env", "setpriv", "gosu", "runuser", "su-exec", "chroot"}))
        return "If " + name + " clears the environment or changes user, put it before `warpglass record`.";
    if (isOneOf(name, {"ssh", "srun", "sbatch", "mpirun", "mpiexec"}))
        return "Work that " + name + " starts on another machine is not seen: put `warpglass record` after it.";
    return {};
}

} // namespace wg
