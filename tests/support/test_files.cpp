#include "tests/support/test_files.h"

#include "core/load/run_loader.h"

#include <stdexcept>

namespace wg::test {

std::string sourcePath(const std::string& relative)
{
    return WARPGLASS_SOURCE_DIR "/" + relative;
}

RunPtr openRecording(const std::string& relative)
{
    const auto run = loadRun(sourcePath(relative));
    if (!run)
        throw std::runtime_error(run.error().message);
    return *run;
}

KernelId kernelNamed(const Run& run, std::string_view shortName)
{
    for (std::size_t i = 0; i < run.kernels.size(); ++i) {
        if (run[run.kernels[i].shortName] == shortName)
            return KernelId(i);
    }
    throw std::runtime_error("the run has no kernel " + std::string(shortName));
}

} // namespace wg::test
