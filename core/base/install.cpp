#include "core/base/install.h"

#include "core/base/file.h"

namespace wg {
namespace {

std::string programFolder()
{
    return parentFolder(realPath("/proc/self/exe"));
}

} // namespace

const char* productVersion()
{
    return WARPGLASS_VERSION;
}

std::string siblingProgram(const std::string& name)
{
    return programFolder() + '/' + name;
}

std::string libraryFolder()
{
    return parentFolder(programFolder()) + "/lib/warpglass";
}

std::string dataFolder()
{
    return parentFolder(programFolder()) + "/share/warpglass";
}

} // namespace wg
