#include "app/cli/open_run.h"

#include <cstdio>
#include <unistd.h>

namespace wg::cli {

Result<RunPtr> openRun(const std::vector<std::string>& files, const LoadOptions& options)
{
    const TimeNs showFromNs = isatty(STDERR_FILENO) != 0 ? steadyClockNs() + second / 2 : INT64_MAX;
    int width = 0;
    auto run = loadRun(files, options, [&](double fraction) {
        if (steadyClockNs() >= showFromNs)
            width = std::fprintf(stderr, "\rwarpglass: reading, %3.0f%%", fraction * 100);
        return true;
    });
    if (width > 0)
        std::fprintf(stderr, "\r%*s\r", width, "");
    return run;
}

StepChoice stepChoiceOf(const StepArguments& arguments)
{
    return {arguments.range, arguments.level > 0 ? std::optional(arguments.level - 1) : std::nullopt};
}

} // namespace wg::cli
