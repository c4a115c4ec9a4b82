#include "app/cli/commands.h"
#include "core/base/system/file.h"
#include "core/base/system/install.h"
#include "core/base/system/process.h"

#include <unistd.h>

namespace wg::cli {

int runView(const std::vector<std::string>& arguments)
{
    std::vector<std::string> command{siblingProgram("warpglass-gui")};
    if (!fileExists(command[0]))
        return fail({"this install has no window (warpglass-gui). Use `warpglass report`, or copy the recording to a "
                     "machine that has one"});
    command.insert(command.end(), arguments.begin(), arguments.end());
    execv(command[0].c_str(), toArgv(command).data());
    return fail(systemError("cannot run " + command[0]));
}

} // namespace wg::cli
